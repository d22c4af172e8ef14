"""Warnings while the job runs, --on-finding and --stop-on."""
import json
import sys
import time
from pathlib import Path

import pytest

from fake_gpu import FakeDriver, geforce
from live import child_named, has_ended, running, started, wait_for_ticks
from support import JOBMETER, ROOT, jobmeter, report, wait_for

# It hangs on a lock for as many seconds as its argument says.
JOB = """
import signal, sys, threading, following_gpu
gpu = following_gpu.FollowingGpu()
if "stubborn" in sys.argv:
    signal.signal(signal.SIGTERM, lambda *_: print("got SIGTERM", flush=True))
gpu.work(1.5)
lock = threading.Lock()
lock.acquire()
lock.acquire(timeout=float(sys.argv[1]))
gpu.work(3)
"""
HANG_LINE = 9
QUICK = ["-i", "0.2", "-o", "job.jsonl", "--hang-after", "2"]


@pytest.fixture
def env(tmp_path):
    Path("job.py").write_text(JOB)
    return {**FakeDriver(tmp_path, [geforce()]).env, "PYTHONPATH": str(ROOT / "tests" / "e2e")}


def test_a_hang_is_told_once_and_again_when_it_clears_and_the_job_runs_on(env):
    result = jobmeter("run", "-q", *QUICK, "--on-finding", "cat >> found.json", "--", "python3",
                      "job.py", 6, env=env)
    warning, cleared = result.stderr.splitlines()
    assert warning.startswith("jobmeter: no progress for 2") and f"job.py:{HANG_LINE}" in warning
    assert "progress again" in cleared
    found = json.loads(Path("found.json").read_text())
    assert (found["id"], found["place"]["line"]) == ("possible_hang", HANG_LINE)
    assert found["place"] == report("job.jsonl")["findings"][0]["place"]


def test_stop_on_ends_the_job_and_the_recording_says_why(env):
    result = jobmeter("run", *QUICK, "--stop-on", "possible_hang", "--", "sh", "-c",
                      "python3 job.py 1000; touch went-on", env=env, status=124)
    job = report("job.jsonl")
    assert job["verdict"] == "failed" and job["findings"][0]["place"]["line"] == HANG_LINE
    assert "--stop-on possible_hang" in result.stderr and not Path("went-on").exists()


def test_a_process_that_ignores_sigterm_is_killed_after_its_time_even_as_an_orphan(env):
    with running("run", *QUICK, "--stop-on", "possible_hang", "--", "sh", "-c",
                 "python3 job.py 1000 stubborn; :", env=env) as run:
        pid = child_named(child_named(run.pid, "sh"), "python3")
        assert run.stdout.readline() == "got SIGTERM\n"
        signalled = time.monotonic()
        assert run.wait(90) == 124 and time.monotonic() - signalled > 25
        wait_for(lambda: has_ended(pid), "the job to end")


def test_stop_on_another_finding_leaves_a_hang_alone(env):
    jobmeter("run", *QUICK, "--stop-on", "hardware_errors", "--", "python3", "job.py", 4, env=env)


@pytest.mark.parametrize("command, told", [("exit 3", "exited with 3"), ("sleep 20", None)])
def test_a_command_that_fails_or_blocks_does_not_harm_the_job(env, command, told):
    result = jobmeter("run", *QUICK, "--on-finding", command, "--", sys.executable, "job.py", 4,
                      env=env)
    assert not told or told in result.stderr
    assert len(report("job.jsonl")["processes"]) == 1


def test_record_warns_too(env):
    with started("python3", "job.py", 1000, env=env) as job:
        with started(JOBMETER, "record", "--pid", job.pid, *QUICK, "--on-finding",
                     "cat > found.json", env=env):
            wait_for(lambda: Path("found.json").exists() and Path("found.json").read_text(), "it")
    assert json.loads(Path("found.json").read_text())["place"]["pid"] == job.pid


def test_a_hardware_error_is_told_at_once(tmp_path):
    driver = FakeDriver(tmp_path, [geforce()])
    with running("run", "-q", *QUICK, "--", *driver.on_gpu(0, sm_util_pct=90), "cat",
                 env=driver.env) as run:
        wait_for_ticks("job.jsonl", 5)
        driver.xid(0, 79)
        assert "[hardware_errors]" in next(line for line in run.stderr if "[" in line)


def test_an_unknown_id_is_refused_before_the_job_starts():
    result = jobmeter("run", "--stop-on", "possible_hang,hang", "--", "touch", "ran", status=125)
    assert "'hang' is not a finding" in result.stderr and not Path("ran").exists()
