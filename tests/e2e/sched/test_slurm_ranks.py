"""The ranks of one node, played without Slurm by giving each the variables that srun would."""
import contextlib
import os
import signal
from pathlib import Path

import pytest

from fake_gpu import TRAINING, FakeDriver, h100
from fake_nsys import FakeNsys
from live import events, has_ended, running, wait_for_ticks
from support import report, wait_for

JOB = ["sh", "-c", "trap '' USR1 USR2; echo started; read status; exit $status"]


@contextlib.contextmanager
def ranks(count, *options, env=None):
    step = {"SLURM_JOB_ID": str(os.getpid()), "SLURM_STEP_ID": "0", "SLURMD_NODENAME": "n1",
            "SLURM_JOB_NODELIST": "n1", "SLURM_STEP_NUM_TASKS": str(count),
            "SLURM_TASKS_PER_NODE": str(count), "SLURM_JOB_START_TIME": "1700000000",
            "SLURM_JOB_END_TIME": "4000000000", **(env or {})}
    with contextlib.ExitStack() as stack:
        started = [stack.enter_context(running("run", "-i", "0.1", "-o", "job.jsonl", *options,
                                               "--", *JOB, env=step)) for _ in range(count)]
        assert [rank.stdout.readline() for rank in started] == ["started\n"] * count
        wait_for(lambda: Path("job.jsonl").exists()
                 and Path("job.jsonl").read_text().count('"name":"sh"') >= count, "every rank")
        yield started


def finish(rank, status):
    _, errors = rank.communicate(f"{status}\n", timeout=60)
    assert rank.returncode == status
    return errors


def test_many_ranks_share_one_recorder_and_the_last_has_the_summary():
    with ranks(16) as started:
        for status, rank in enumerate(started[:-1]):
            assert finish(rank, status) == ""
        assert "Exited with code 1 " in finish(started[-1], 0)
    assert os.listdir() == ["job.jsonl"]
    assert [process["name"] for process in report("job.jsonl")["processes"]] == ["sh"] * 16


def test_rank_that_is_killed_outright_leaves_the_end_unknown():
    with ranks(2) as (killed, other):
        os.killpg(killed.pid, signal.SIGKILL)
        killed.wait()
        wait_for_ticks("job.jsonl", 3)
        assert "jobmeter itself used" in finish(other, 0)
    assert report("job.jsonl")["job"]["end"]["reason"] == "unknown"


@pytest.mark.alone
def test_signals_that_reach_the_ranks_in_turn_are_each_one_event():
    sent = [signal.SIGUSR1, signal.SIGUSR2]
    with ranks(2) as started:
        for rank in started:
            for number in sent:
                rank.send_signal(number)
            wait_for(lambda: len(events("job.jsonl", "signal")) >= len(sent), "the events")
        wait_for_ticks("job.jsonl", 3)
        for rank in started:
            finish(rank, 0)
    assert [event["code"] for event in events("job.jsonl", "signal")] == sent


def test_profile_captures_one_rank_and_counts_none_of_nsys(tmp_path):
    nsys, driver = FakeNsys(tmp_path), FakeDriver(tmp_path, [h100(**TRAINING)])
    env = {**nsys.env, **driver.env, "CUDA_VISIBLE_DEVICES": "0"}
    with ranks(2, "--profile", "--profile-duration", "0.1", env=env) as started:
        wait_for(lambda: "stats" in nsys.calls(), "a capture")
        assert "s16816gemm" in "".join(finish(rank, 0) for rank in started)
    assert len(events("job.jsonl", "capture")) == 1
    assert [process["name"] for process in report("job.jsonl")["processes"]] == ["sh", "sh"]
    wait_for(lambda: has_ended(nsys.agent()) and not nsys.sessions(), "nsys to end")
