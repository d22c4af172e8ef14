"""run --profile."""
import os
import signal
import stat
import subprocess
from pathlib import Path

import pytest

from fake_gpu import TRAINING, FakeDriver, a100, h100
from fake_nsys import FakeNsys
from live import child_named, events, has_ended, objects, running, wait_for_ticks
from support import jobmeter, report, require_program, wait_for

RUN = ["run", "-i", "0.1", "-o", "job.jsonl", "--profile"]
JOB = ["sh", "-c", "echo $NSYS_PROFILING_SESSION_ID; read _; echo out; exit 3"]


def finish(run):
    out, err = run.communicate("\n", timeout=60)
    assert (out, run.returncode) == ("out\n", 3)
    return err


def busy_gpu(tmp_path):
    return {**FakeDriver(tmp_path, [h100(**TRAINING)]).env, "CUDA_VISIBLE_DEVICES": "0"}


def test_captures_wait_for_work_and_give_kernels_and_a_verdict(tmp_path):
    nsys, driver = FakeNsys(tmp_path), FakeDriver(tmp_path, [a100()])
    with running(*RUN, "--profile-duration", "0.1", "--profile-interval", "0.2", "--",
                 *driver.on_gpu(0), *JOB, env={**nsys.env, **driver.env}) as run:
        assert run.stdout.readline().strip().isdigit()
        wait_for_ticks("job.jsonl", 5)
        assert nsys.calls() == ["launch"]
        driver.set(0, util_pct=95)
        wait_for(lambda: nsys.calls().count("stats") == 10, "ten captures", timeout=90)
        wait_for_ticks("job.jsonl", 5)
        summary = finish(run)
    assert [event["code"] for event in events("job.jsonl", "capture")] == list(range(1, 11))
    kernels = [(kernel["name"], kernel["calls"]) for kernel in objects("job.jsonl", "kernel")]
    assert len(kernels) == 20 and kernels[1] == ('void add<(int)4, "x">(int, T2)', 900)
    assert "s16816gemm" in summary and "75%" in summary
    result = report("job.jsonl")
    tensor = result["processes"][0]["gpus"][0]["tensor"]
    assert (tensor["verdict"], tensor["basis"]) == ("yes", "trace")
    # The fake's agent alone burns half a second.
    assert result["cpu"]["time_s"] < 0.2 and len(result["processes"]) == 1
    assert has_ended(nsys.agent()) and not nsys.sessions()


def test_a_job_that_ends_in_mid_capture_gets_its_private_report(tmp_path):
    nsys = FakeNsys(tmp_path)
    with running(*RUN, "-q", "--", *JOB, env={**nsys.env, **busy_gpu(tmp_path)}) as run:
        run.stdout.readline()
        wait_for(lambda: events("job.jsonl", "capture"), "the capture")
        assert finish(run) == ""
    folder, = Path().glob("job.jsonl.captures-*")
    capture, = folder.iterdir()
    assert [stat.S_IMODE(path.stat().st_mode) for path in (folder, capture)] == [0o700, 0o600]
    assert len(objects("job.jsonl", "kernel")) == 2


def test_ctrl_c_ends_the_wait_for_a_capture_which_is_still_written(tmp_path):
    nsys = FakeNsys(tmp_path)
    hold = nsys.hold("stop")
    with running(*RUN, "-q", "--", *JOB, env={**nsys.env, **busy_gpu(tmp_path)}) as run:
        wait_for(lambda: events("job.jsonl", "capture"), "the capture")
        run.stdin.close()
        wait_for(lambda: "stop" in nsys.calls(), "the job's end")
        wait_for(lambda: run.send_signal(signal.SIGINT) or run.poll() is not None, "run to return")
        assert run.returncode == 3
        hold.unlink()
        wait_for(lambda: objects("job.jsonl", "end"), "the recording's end")
    assert len(objects("job.jsonl", "kernel")) == 2


def test_signals_and_death_by_one_stay_the_jobs_and_a_stubborn_agent_goes(tmp_path):
    nsys = FakeNsys(tmp_path)
    with running(*RUN, "--", *JOB, env={**nsys.env, "FAKE_NSYS_STUBBORN": "1"}) as run:
        run.stdout.readline()
        run.send_signal(signal.SIGUSR1)
        assert run.wait(60) == -signal.SIGUSR1
    assert has_ended(nsys.agent())


def test_nsys_goes_when_jobmeter_is_killed(tmp_path):
    nsys = FakeNsys(tmp_path)
    with running(*RUN, "--", *JOB, env=nsys.env) as run:
        run.stdout.readline()
        keeper = child_named(run.pid, "jm-nsys-keeper")
        os.killpg(run.pid, signal.SIGKILL)
        wait_for(lambda: has_ended(keeper) and has_ended(nsys.agent()), "nsys to leave")


@pytest.mark.parametrize("command", ["launch", "start", "stop", "stats"])
def test_a_failing_nsys_is_one_warning(tmp_path, command):
    nsys = FakeNsys(tmp_path)
    nsys.fail(command)
    with running(*RUN, "-q", "--profile-duration", "0.1", "--", *JOB,
                 env={**nsys.env, **busy_gpu(tmp_path)}) as run:
        run.stdout.readline()
        assert f"nsys {command} failed" in run.stderr.readline()
        assert finish(run) == ""


def test_a_session_that_has_ended_is_not_started_again(tmp_path):
    nsys, driver = FakeNsys(tmp_path), FakeDriver(tmp_path, [h100()])
    with running(*RUN, "--", *driver.on_gpu(0), *JOB, env={**nsys.env, **driver.env}) as run:
        run.stdout.readline()
        nsys.sessions()[0].unlink()
        driver.set(0, util_pct=95)
        assert "session has ended" in run.stderr.readline()
        finish(run)
    assert not nsys.sessions()


def test_without_nsys_there_is_one_warning_and_none_is_taken_from_the_working_folder():
    Path("nsys").write_text("#!/bin/sh\ntouch planted\n")
    Path("nsys").chmod(0o755)
    result = jobmeter(*RUN, "-q", "/bin/sh", "-c", "echo out", env={"PATH": ".:"})
    assert (result.stdout, len(result.stderr.splitlines())) == ("out\n", 1)
    assert "nsys is not on the PATH" in result.stderr and not Path("planted").exists()


@pytest.mark.optin
def test_the_real_nsys_traces_the_job(tmp_path):
    """Needs nsys on the PATH; conda-forge's nsight-compute carries one. With no GPU there are no
    kernels, so the job marks NVTX ranges, which reach nsys in the same way."""
    nsys = Path(require_program("nsys")).resolve()
    Path("job.c").write_text("""
        #include <nvtx3/nvToolsExt.h>
        #include <poll.h>
        #include <stdio.h>
        int main(void) {
            do { nvtxRangePushA("marked"); nvtxRangePop(); }
            while (poll(&(struct pollfd){0, POLLIN}, 1, 10) == 0);
            puts("out");
            return 3;
        }""")
    subprocess.run(["cc", f"-I{nsys.parent}/nvtx/include", "job.c", "-ldl"], check=True)
    sessions = subprocess.check_output([nsys, "sessions", "list"], text=True)
    with running(*RUN, "-q", "--profile-duration", "1", "--profile-interval", "2", "./a.out",
                 env=busy_gpu(tmp_path)) as run:
        keeper = child_named(run.pid, "jm-nsys-keeper")
        wait_for(lambda: len(events("job.jsonl", "capture")) == 2, "two captures", timeout=120)
        (warning,) = finish(run).splitlines()
    assert warning.startswith("jobmeter: a capture holds no kernel although the GPU was busy")
    assert has_ended(keeper)
    assert subprocess.check_output([nsys, "sessions", "list"], text=True) == sessions
    assert [process["name"] for process in report("job.jsonl")["processes"]] == ["a.out"]
    first, _ = sorted(Path().glob("job.jsonl.captures-*/*"))
    assert "marked" in subprocess.check_output([nsys, "stats", "-r", "nvtx_sum", first], text=True)
