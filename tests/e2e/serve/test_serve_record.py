"""`serve --record` on a disk that is full. The tests of Slurm have the rest of it."""
import subprocess
from pathlib import Path

from live import ticks, with_own_proc
from support import JOBMETER, environment, report

# In a pid namespace the service sees this job alone, and ends with the script.
FULL_DISK = """
mount -t tmpfs -o size=256k none disk
cat /dev/zero >disk/filler 2>&-
"$0" serve --listen 127.0.0.1:0 -i 0.1 --record disk &
service=$!
SLURM_JOB_ID=77 SLURM_STEP_ID=0 sleep 300 &
job=$!
until [ -e disk/77-*.jsonl ]; do sleep 0.05; done
sleep 3
[ -s disk/77-*.jsonl ] && exit 9
rm disk/filler
until [ -s disk/77-*.jsonl ]; do sleep 0.05; done
kill $job
until grep -q '"type":"end"' disk/77-*.jsonl; do sleep 0.05; done
kill -0 $service && cp disk/* .
"""


def test_a_job_that_starts_on_a_full_disk_is_recorded_from_its_start_once_there_is_room():
    Path("disk").mkdir()
    subprocess.run([*with_own_proc(), "sh", "-c", FULL_DISK, JOBMETER], env=environment(),
                   check=True, timeout=60)
    [recording] = Path().glob("77-*.jsonl")
    assert report(recording)["job"]["duration_s"] >= 2
    assert ticks(recording)[0]["time_ms"] < 1000
