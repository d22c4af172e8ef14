"""Which processes are a job's where it has no cgroup, below stand-ins for slurmstepd."""
import shutil
import subprocess
from pathlib import Path

from live import objects, with_own_proc
from support import JOBMETER, environment

KEEPER = """
keep() {{
    SLURMD_NODENAME=$1 SLURM_JOB_ID=42 SLURM_STEP_ID=0 \\
        exec -a 'slurmstepd: [42.0]' ./slurmstepd -c "$2; wait"
}}
{steps}
until [ -e ready ]; do sleep 0.02; done
SLURMD_NODENAME=n1 {jobmeter} record --job 42 -i 0.1 -d 1 -o out.jsonl
"""


def names_on_first_node(steps):
    shutil.copy(shutil.which("bash"), "slurmstepd")
    subprocess.run([*with_own_proc(), "bash", "-c", KEEPER.format(steps=steps, jobmeter=JOBMETER)],
                   env=environment({}), check=True, timeout=60)
    return {process["name"] for process in objects("out.jsonl", "process")} - {"slurmstepd"}


def test_another_nodes_task_is_not_taken_in_while_it_shows_no_variables():
    """It shows none in the middle of an exec. One machine plays both nodes."""
    Path("restless").write_text("#!/bin/sh\nexec ./restless\n")
    Path("restless").chmod(0o755)
    assert names_on_first_node("""
        keep n1 'sleep 60 & :' &
        keep n2 'for _ in {1..12}; do nice ./restless & done; sleep 0.5; : > ready' &
        """) == {"sleep"}


def test_a_task_that_has_cleared_its_variables_is_the_jobs():
    assert names_on_first_node("""
        keep n1 'env -i tail -f /dev/null & sleep 60 & sleep 0.5; : > ready' &
        """) == {"sleep", "tail"}
