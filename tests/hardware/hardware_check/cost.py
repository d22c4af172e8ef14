"""What jobmeter costs a job of small kernels, which a monitor could most easily hold up."""
import json
import statistics
import subprocess
import time
from pathlib import Path

from .nvml_calls import time_nvml_calls
from .programs import CannotRun, load_command, started

ROUNDS = 4
RESULTS = {0: "ok", 3: "not supported", 6: "none", 10: "none"}


def await_gpu_sample(recording):
    deadline = time.monotonic() + 30
    while not (recording.exists() and '["g",' in recording.read_text()):
        if time.monotonic() > deadline:
            raise CannotRun("jobmeter records no GPU; see what jobmeter doctor says.")
        time.sleep(0.05)


def worker_memory_mib(recorder_pid):
    for path in Path("/proc").glob("[0-9]*/status"):
        try:
            status = dict(line.split(":\t", 1) for line in path.read_text().splitlines()
                          if ":\t" in line)
        except (OSError, UnicodeError):
            continue
        if status.get("Name") == "gpu-worker" and status.get("PPid") == str(recorder_pid):
            return int(status["VmRSS"].split()[0]) / 1024
    return float("nan")


def measure_cost(jobmeter, card, seconds, folder):
    """Yields lines of text."""
    slowdowns = []
    with started(load_command("small"), stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
        def work(meanwhile=lambda: None):
            print(seconds, file=job.stdin, flush=True)
            found, answer = meanwhile(), job.stdout.readline()
            if not answer:
                raise CannotRun("the PyTorch load failed.")
            return json.loads(answer)["rate"], found

        work()
        _, calls = work(lambda: [] if card.rocm_index else time_nvml_calls(card.uuid, job.pid))
        (folder / "nvml-calls.json").write_text(json.dumps(calls, indent=1))
        for call in calls:
            yield (f"{call['call']:46}  {call['median_ms']:.3f} ms, at most "
                   f"{call['longest_ms']:.3f}  {RESULTS.get(call['result'], call['result'])}")
        for i in range(ROUNDS):
            alone, _ = work()
            recording = folder / f"cost-{i}.jsonl"
            with started([jobmeter, "record", "--pid", job.pid, "-o", recording],
                         stderr=subprocess.DEVNULL) as recorder:
                await_gpu_sample(recording)
                slowdowns.append(100 * (1 - work()[0] / alone))
                worker_mib = worker_memory_mib(recorder.pid)
    yield (f"slowdown of a job of small kernels  {statistics.median(slowdowns):.2f}% (rounds from "
           f"{min(slowdowns):.2f}% to {max(slowdowns):.2f}%)")
    yield f"GPU worker's resident memory  {worker_mib:.1f} MiB"
