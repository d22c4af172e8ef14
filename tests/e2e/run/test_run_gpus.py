"""Which GPUs are the job's, and what `run` does when the driver misbehaves."""
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from fake_gpu import (CRASH, HANG, TRAINING, VERSION_MISMATCH, FakeDriver, a100, delay, error,
                      geforce, h100, instance, process)
from live import (child_named, events, has_ended, objects, running, series, started,
                  state_of, ticks, wait_for_ticks, with_own_proc)
from support import JOBMETER, environment, jobmeter, report, wait_for

RUN = ["run", "-i", "0.1", "-o", "job.jsonl"]
# A job that ends once the recording holds some readings.
UNTIL_READ = ["sh", "-c", """until [ $(grep -s '^."g",0' job.jsonl | wc -l) -gt 2 ]
                             do sleep 0.1; done"""]
JOB = ["sh", "-c", "read _; echo out; exit 3"]


def jobs_gpus(driver, *placing, **variables):
    jobmeter(*RUN, "--", *placing, *UNTIL_READ, env={**driver.env, **variables})
    return {gpu["uuid"] for gpu in report("job.jsonl")["gpus"] if gpu["in_job"]}


def test_a_neighbours_gpu_is_not_the_jobs(tmp_path):
    driver = FakeDriver(tmp_path, [h100(**TRAINING), h100(), h100()])
    with started("cat") as neighbour:
        driver.place(neighbour.pid, 0, sm_util_pct=90)
        assert jobs_gpus(driver, *driver.on_gpu(1)) == {driver.uuid(1)}
    on_gpus = {each["pid"]: each.get("in_job", False) for each in objects("job.jsonl", "process")}
    assert on_gpus[neighbour.pid] is False


@pytest.mark.parametrize("names, expected", [
    ("2,0", [0, 2]), ("{1}", [1]), ("{1:.12}, 2", [1, 2]), ("1,-1,2", [1]), ("", []), ("GPU-", []),
    ("NoDevFiles", []),
])
def test_named_gpus_are_the_jobs_though_untouched(tmp_path, names, expected):
    driver = FakeDriver(tmp_path, [h100(), h100(), h100()])
    names = names.format(*map(driver.uuid, range(3)))
    assert jobs_gpus(driver, CUDA_VISIBLE_DEVICES=names) == set(map(driver.uuid, expected))


def test_a_named_mig_instance_brings_its_board_but_not_its_sibling(tmp_path):
    driver = FakeDriver(tmp_path, [h100(mig=[instance(), instance()])])
    own = driver.uuid((0, 1))
    assert jobs_gpus(driver, CUDA_VISIBLE_DEVICES=own) == {own, driver.uuid(0)}


def test_among_unlike_cards_use_overrules_an_index(tmp_path):
    driver = FakeDriver(tmp_path, [geforce(), a100()])
    assert jobs_gpus(driver, *driver.on_gpu(1), CUDA_VISIBLE_DEVICES="0") == {driver.uuid(1)}


def test_a_pid_that_proc_does_not_show_keeps_a_row(tmp_path):
    driver = FakeDriver(tmp_path, [h100(processes=[process(pid=4000000)])])
    assert jobs_gpus(driver) == set()
    unknown, = [each for each in objects("job.jsonl", "process") if not each.get("known")]
    assert unknown["pid"] == 4000000
    assert "CUDA_VISIBLE_DEVICES" in jobmeter("report", "job.jsonl").stdout


def test_a_pid_of_the_jobs_own_namespace_is_matched(tmp_path):
    last_pid = int(Path("/proc/loadavg").read_text().split()[-1])
    free_pid = next(pid for pid in range(last_pid - 1, 0, -1) if state_of(pid) is None)
    driver = FakeDriver(tmp_path, [h100(processes=[process(pid=free_pid)])])
    inside = f"echo {free_pid - 1} > /proc/sys/kernel/ns_last_pid; sleep 50 & {UNTIL_READ[2]}"
    subprocess.run([JOBMETER, *RUN, *with_own_proc(), "sh", "-c",
                    inside], env=environment(driver.env), check=True, capture_output=True)
    users = [each["name"] for each in report("job.jsonl")["processes"] if each["gpus"]]
    assert "sleep" in users


def finish(run):
    out, err = run.communicate("\n", timeout=30)
    assert (out, run.returncode) == ("out\n", 3)
    return err.splitlines()


def has_gpu(tick):
    return ("gpu", 0) in tick


@pytest.mark.parametrize("fault, cause", [(HANG, "does not answer"), (CRASH, "GPU worker")])
def test_a_driver_fault_is_one_warning_and_a_gap_and_readings_resume(tmp_path, fault, cause):
    driver = FakeDriver(tmp_path, [h100(**TRAINING)])
    with running(*RUN, "-q", "--", *JOB, env=driver.env) as run:
        wait_for(lambda: any(map(has_gpu, ticks("job.jsonl"))), "a reading")
        driver.fault("nvmlDeviceGetPowerUsage", fault)
        wait_for(lambda: events("job.jsonl", "gpu_gap"), "the gap")
        wait_for_ticks("job.jsonl", 3)
        driver.fault("nvmlDeviceGetPowerUsage", None)
        resumed, = wait_for(lambda: events("job.jsonl", "gpu_resumed"), "readings to resume")
        warning, = finish(run)
    gap, = events("job.jsonl", "gpu_gap")
    during = [tick for tick in ticks("job.jsonl")
              if gap["time_ms"] <= tick["time_ms"] < resumed["time_ms"]]
    assert cause in warning
    assert len(during) >= 3 and all(("job",) in tick and not has_gpu(tick) for tick in during)
    assert set(series("job.jsonl", "power_w", "gpu", 0)) == {560}
    assert len(report("job.jsonl")["gpus"]) == 1


def test_a_driver_that_never_starts_holds_nothing_up_and_its_worker_goes(tmp_path):
    driver = FakeDriver(tmp_path, [h100()], calls={"nvmlInit_v2": HANG})
    with running(*RUN, "-q", "--", *JOB, env=driver.env) as run:
        worker = child_named(child_named(run.pid, "jm-recorder"), "gpu-worker")
        wait_for_ticks("job.jsonl", 8)
        warning, = finish(run)
    assert "GPU driver" in warning
    wait_for(lambda: has_ended(worker), "the worker to go")


def test_a_job_too_brief_for_the_driver_says_so_in_its_summary(tmp_path):
    driver = FakeDriver(tmp_path, [h100()], calls={"nvmlInit_v2": delay(5)})
    summary = " ".join(jobmeter(*RUN, "true", env=driver.env).stderr.split())
    assert re.search("the job ended before the GPU driver|driver had not started", summary)


def test_a_driver_that_is_slower_than_the_interval_still_gives_readings(tmp_path):
    driver = FakeDriver(tmp_path, [h100()], calls={"nvmlDeviceGetPowerUsage": delay(0.25)})
    result = jobmeter(*RUN, "-q", "--", *UNTIL_READ, env=driver.env)
    with_gpu = list(map(has_gpu, ticks("job.jsonl")))
    assert with_gpu.count(False) > with_gpu.count(True) >= 3
    assert all("GPUs are read less often" in line for line in result.stderr.splitlines())


def test_a_reading_that_misses_its_tick_is_not_passed_off_as_a_much_later_one(tmp_path):
    driver = FakeDriver(tmp_path, [h100(temp_c=40)], calls={"nvmlInit_v2": delay(0.3)})
    with running("run", "-i", "600", "-o", "job.jsonl", "--", *JOB, env=driver.env) as run:
        wait_for(lambda: series("job.jsonl", "temp_c", "gpu", 0), "the first reading")
        driver.set(0, temp_c=80)
        finish(run)
    # A swamped worker may miss the last tick.
    assert series("job.jsonl", "temp_c", "gpu", 0) in ([40, 80], [40])
    assert not has_gpu(ticks("job.jsonl")[0]) and has_gpu(ticks("job.jsonl")[1])


def test_a_mismatched_driver_is_one_warning(tmp_path):
    driver = FakeDriver(tmp_path, [h100()], calls={"nvmlInit_v2": error(VERSION_MISMATCH)})
    with running(*RUN, "-q", "--", *JOB, env=driver.env) as run:
        wait_for(lambda: events("job.jsonl", "no_gpu"), "the verdict")
        warning, = finish(run)
    assert "version" in warning


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
def test_a_worker_that_is_killed_or_stopped_leaves_a_gap(tmp_path, number):
    driver = FakeDriver(tmp_path, [h100()])
    with running(*RUN, "-q", "--", *JOB, env=driver.env) as run:
        worker = child_named(child_named(run.pid, "jm-recorder"), "gpu-worker")
        wait_for(lambda: any(map(has_gpu, ticks("job.jsonl"))), "a reading")
        os.kill(worker, number)
        wait_for(lambda: events("job.jsonl", "gpu_gap"), "the gap")
        assert len(finish(run)) == 1
    wait_for(lambda: has_ended(worker), "the worker to go")


def test_doctor_names_the_tier_and_what_to_ask_for(tmp_path):
    driver = FakeDriver(tmp_path, [h100(), h100(), geforce(), a100()])
    text = " ".join(jobmeter("doctor", env=driver.env).stdout.split())
    assert "GPU 0, 1: NVIDIA H100 80GB HBM3, driver 580.105.08 ok Counters GPM" in text
    assert "not supported by this GPU: mem_temp_c" in text
    assert "nv-hostengine" in text


def test_xids_that_the_driver_does_not_report_are_missing_not_none(tmp_path):
    driver = FakeDriver(tmp_path, [h100()], calls={"nvmlDeviceRegisterEvents": error(3)})
    jobs_gpus(driver, *driver.on_gpu(0))
    user, = [each for each in report("job.jsonl")["processes"] if each["gpus"]]
    assert user["gpus"][0]["device"]["xid_errors"] is None
    assert "does not report them" in jobmeter("report", "--pid", user["pid"], "job.jsonl").stdout
