"""What jobmeter does to the job's time, and how well it keeps its own."""
import contextlib
import math
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Iterator

import fake_gpu
import live
import monitors
from figures import Figure, Verdict, expect, held_to, under
from monitors import JOBS, Command, Environment
from support import JOBMETER, ROOT, environment

RUN = JOBMETER, "run", "--"


def ms_to_run(command: Command, pause_s: float) -> float:
    time.sleep(pause_s)
    begun = time.perf_counter()
    subprocess.run(command, stderr=subprocess.DEVNULL, check=True)
    return 1000 * (time.perf_counter() - begun)


def ms_added(wrapper: Command, runs: int, pause_s: float = 0) -> float:
    return statistics.median(ms_to_run([*wrapper, "true"], pause_s) - ms_to_run(["true"], 0)
                             for _ in range(runs))


def ms_until_job_starts(env: Environment) -> float:
    begun_ns = time.time_ns()
    job = subprocess.run([*RUN, "date", "+%s%N"], env=environment(env), capture_output=True,
                         check=True)
    return (int(job.stdout) - begun_ns) / 1e6


def start(quick: bool) -> Iterator[Figure]:
    """time added to `true` by `jobmeter run`, summary included; medians"""
    runs = 20 if quick else 100
    yield Figure(f"GNU time: {ms_added(['time'], runs):.2f} ms")
    yield under(10, " ms", "one run after another", ms_added(RUN, runs))
    # The kernel turns its perf hooks off a second after the machine's last counter is closed.
    yield under(10, " ms", "after a pause of 1.5 s", ms_added(RUN, runs // 8, pause_s=1.5))
    driver = fake_gpu.FakeDriver(Path.cwd(), [fake_gpu.h100()], calls={"nvml*": fake_gpu.delay(5)})
    pairs = [(ms_until_job_starts(None), ms_until_job_starts(driver.env)) for _ in range(runs // 4)]
    without, slow = map(statistics.median, zip(*pairs))
    yield held_to("no later, within 1 ms", slow < without + 1,
                  f"the job starts after {without:.2f} ms without a driver, "
                  f"and {slow:.2f} ms with one that takes 5 s")


@contextlib.contextmanager
def on_one_core() -> Iterator[None]:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def mean_under(limit: float, what: str, percents: list[float]) -> Figure:
    mean = statistics.mean(percents)
    error = 2 * statistics.stdev(percents) / math.sqrt(len(percents))
    verdict = (Verdict.MET if mean + error < limit else
               Verdict.MISSED if mean - error >= limit else Verdict.UNRESOLVED)
    return Figure(f"{what}: {mean:+.2f}% +- {error:.2f}", f"under {limit}%", verdict)


def slowdown(job: Command, pairs: int, seconds: int) -> Iterator[Figure]:
    """On one core, so that all of jobmeter's work is at the job's expense. The job's speed varies
    by more than the target from run to run; the time in which it did not run varies far less."""
    slower, kept_waiting = [], []
    for pair in range(pairs):
        results = {}
        for wrapper in ((), RUN) if pair % 2 else (RUN, ()):
            with on_one_core():
                output = monitors.finish([*wrapper, *job, seconds]).output
            results[wrapper] = [float(word) for word in output.split()]
        (rate, waiting), (watched_rate, watched_waiting) = results[()], results[RUN]
        slower.append(100 * (rate / watched_rate - 1))
        kept_waiting.append(100 * (watched_waiting - waiting))
    yield Figure(f"{pairs} pairs of {seconds} s runs; mean and two standard errors")
    yield mean_under(0.5, "time kept from running", kept_waiting)
    yield mean_under(0.5, "time for the same work", slower)


def extra_cpu_percent(job: Command, wrapper: Command, seconds: int) -> float:
    """Twins take turns on one core, so a change in the machine's speed hits both alike."""
    with on_one_core():
        twins = [subprocess.Popen([*map(str, [*prefix, *job, seconds])], stdout=subprocess.PIPE,
                                  stderr=subprocess.DEVNULL, text=True) for prefix in ((), wrapper)]
    outputs = [twin.communicate()[0].split() for twin in twins]
    expect(all(twin.returncode == 0 for twin in twins), f"{job[0]} failed")
    plain, wrapped = (float(rate) / (1 - float(waiting)) for rate, waiting in outputs)
    return 100 * (plain / wrapped - 1)


def extra_cpu(job: Command, pairs: int, seconds: int) -> Iterator[Figure]:
    yield Figure(f"{pairs} pairs of {seconds} s runs; mean and two standard errors")
    for what, wrapper in ("one twin under jobmeter", RUN), ("neither, as a control", ()):
        yield mean_under(0.5, what, [extra_cpu_percent(job, wrapper, seconds)
                                     for _ in range(pairs)])


def slow_compute(quick: bool) -> Iterator[Figure]:
    """slowdown of a CPU-bound job that shares its core with jobmeter"""
    return slowdown([JOBS, "compute"], *((3, 2) if quick else (10, 4)))


def slow_mmap(quick: bool) -> Iterator[Figure]:
    """slowdown of an mmap-heavy job with 4 GiB that shares its core with jobmeter"""
    return slowdown([JOBS, "mmap"], *((2, 5) if quick else (3, 30)))


def slow_mmap_long(quick: bool) -> Iterator[Figure]:
    """slowdown of that mmap-heavy job over two minutes, where its first PSS readings weigh less"""
    return slowdown([JOBS, "mmap"], *((2, 10) if quick else (3, 120)))


def drift(quick: bool) -> Iterator[Figure]:
    """ticks at 100 ms for ten minutes"""
    seconds = 15 if quick else 600
    monitors.finish([JOBMETER, "run", "-i", 0.1, "-o", "job.jsonl", "--", "sleep", seconds + 0.05])
    # The first tick is at the start and the last at the job's end, so neither has a deadline.
    times_ms = [tick["time_ms"] for tick in live.ticks("job.jsonl")[1:-1]]
    expect(times_ms, "nothing was recorded")
    due = 10 * seconds
    missed = len(set(range(1, due + 1)) - {ms // 100 for ms in times_ms})
    late_ms = [ms % 100 for ms in times_ms]
    tenth = len(late_ms) // 10
    drift_ms = statistics.median(late_ms[-tenth:]) - statistics.median(late_ms[:tenth])
    yield held_to("none", missed == 0, f"{missed} of {due:,} ticks missed")
    yield held_to("none", abs(drift_ms) <= 1, f"drift from first tenth to last: {drift_ms:g} ms")
    yield Figure(f"lateness: median {statistics.median(late_ms):g} ms, most {max(late_ms)} ms")


def marks(quick: bool) -> Iterator[Figure]:
    """time for a mark from Python, under jobmeter and without"""
    statements = {"count": "jobmeter.count(samples=32)", "phase": "with jobmeter.phase('a'): pass"}
    for name, statement in statements.items():
        code = f"import jobmeter, timeit; print(timeit.timeit({statement!r}, globals=globals()))"
        for wrapper, where in (RUN, "under jobmeter"), ((), "without"):
            command = [*wrapper, "env", f"PYTHONPATH={ROOT}/python", sys.executable, "-Bc", code]
            yield under(5, " us", f"{name}, {where}", float(monitors.finish(command).output))
