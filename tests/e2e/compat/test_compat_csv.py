"""compat resource-monitor and compat gpu-collect."""
import csv
import importlib.util
import json
import os
import re
import signal
import statistics
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from fake_gpu import TRAINING, FakeDriver, geforce, h100, instance
from logs import GPU_HEADER, RESOURCE_HEADER
from support import (GIB, JOBMETER, SHARED_DATA, WORKLOAD, environment, jobmeter, report, require,
                     wait_for)

ORIGINAL = SHARED_DATA.parent / "originals" / "resource_monitor.py"


@contextmanager
def running(*command, env=None):
    process = subprocess.Popen(list(map(str, command)), env=environment(env), text=True,
                               stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                               stderr=subprocess.PIPE, start_new_session=True)
    try:
        yield process
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()


def monitoring(pid, path, *options, env=None):
    return running(JOBMETER, "compat", "resource-monitor", "--pid", pid, "--output", path, *options,
                   env=env)


def rows_of(path):
    text = Path(path).read_bytes().decode() if Path(path).exists() else ""
    return list(csv.DictReader(text[:text.rfind("\n") + 1].splitlines()))


def await_rows(path, count):
    wait_for(lambda: len(rows_of(path)) >= count, f"{count} rows in {path}")
    return rows_of(path)


def test_resource_monitor_agrees_with_the_original():
    require(ORIGINAL.exists() and importlib.util.find_spec("psutil"), "needs the script and psutil")
    with running(WORKLOAD, "shared", 64, 3, 60) as job, \
            monitoring(job.pid, "ours.csv", "--interval", 0.2), \
            running(sys.executable, ORIGINAL, "--pid", job.pid, "--output", "theirs.csv",
                    "--interval", 0.1):
        def settled(path):
            rows = [row for row in rows_of(path) if float(row["process_memory_mb"]) > 4 * 64]
            return rows[-3:] if len(rows) >= 3 else None

        ours, theirs = wait_for(
            lambda: all(both := [settled("ours.csv"), settled("theirs.csv")]) and both, "rows")
    lines = [Path(name).read_bytes().split(b"\r\n") for name in ("ours.csv", "theirs.csv")]
    assert lines[0][0] == lines[1][0]
    assert len({re.sub(rb"\d+(?=[.,])|\d", b"9", each[2]) for each in lines}) == 1

    def median(rows, column):
        return statistics.median(float(row[column]) for row in rows)

    # The node's memory also moves with whatever else runs.
    for column, within in [("process_memory_mb", 2), ("process_threads", 0),
                           ("system_memory_used_mb", 1024), ("system_memory_available_mb", 1024)]:
        assert median(ours, column) == pytest.approx(median(theirs, column), abs=within), column
    totals = [float(rows[0]["system_memory_available_mb"]) /
              (100 - float(rows[0]["system_memory_percent"])) for rows in (ours, theirs)]
    assert totals[0] == pytest.approx(totals[1], rel=0.01)


def test_cpu_counts_a_child_that_lived_between_two_rows():
    script = f"read go; {WORKLOAD} burn 0.3; read stop"
    with running("sh", "-c", script) as job, monitoring(job.pid, "out.csv", "--interval", 1):
        await_rows("out.csv", 2)
        print(file=job.stdin, flush=True)
        used_s = json.loads(job.stdout.readline())["cpu_s"]
        rows = await_rows("out.csv", len(rows_of("out.csv")) + 2)
    logged_s = sum(float(row["process_cpu_percent"]) / 100 for row in rows)
    assert logged_s == pytest.approx(used_s, rel=0.3, abs=0.02)


def test_resource_monitor_starts_at_once_lists_gpus_and_ends_with_the_target(tmp_path):
    driver = FakeDriver(tmp_path, [h100(**TRAINING), h100(mig=[instance(mem_used_bytes=GIB)] * 2)])
    with running("sleep", 60) as job, \
            monitoring(job.pid, "a/b/out.csv", "--interval", 3600, env=driver.env) as monitor:
        await_rows("a/b/out.csv", 1)
        job.kill()  # and left a zombie, on which the original went on for ever
        assert monitor.wait(30) == 0
    [row] = rows_of("a/b/out.csv")
    assert (row["process_threads"], row["gpu_ids"]) == ("1", "0;1")
    assert (row["gpu_memory_used_mb"], row["gpu_utilization_percent"]) == ("61440;2048", "98;N/A")


@pytest.mark.parametrize("options, kept", [(["--append"], 2), ([], 0)])
def test_append_joins_rows_even_after_a_torn_one(options, kept):
    old = "2020-01-01T00:00:00,1.0,1.0,1,1.0,1.0,1.0,N/A,N/A,N/A,N/A"
    Path("out.csv").write_bytes(f"{RESOURCE_HEADER}\r\n{old}\r\n{old[:30]}".encode())
    with monitoring(os.getpid(), "out.csv", *options) as monitor:
        wait_for(lambda: any(row["timestamp"] > "2021" for row in rows_of("out.csv")), "a row")
        monitor.send_signal(signal.SIGINT)
        assert monitor.wait(30) == 0
    rows = rows_of("out.csv")
    assert sum(row["timestamp"] < "2021" for row in rows) == kept
    assert all(len(row) == 11 and row["gpu_ids"] for row in rows[kept:])


def test_job_that_is_already_over_leaves_a_header():
    with running("true") as job:
        os.waitid(os.P_PID, job.pid, os.WEXITED | os.WNOWAIT)
        jobmeter("compat", "resource-monitor", "--pid", job.pid, "--output", "out.csv")
    assert Path("out.csv").read_bytes() == f"{RESOURCE_HEADER}\r\n".encode()


def test_append_to_another_header_is_refused():
    Path("out.csv").write_text(f"{RESOURCE_HEADER},more\n1,2\n")
    result = jobmeter("compat", "resource-monitor", "--pid", os.getpid(), "--output", "out.csv",
                      "--append", status=1)
    assert "header" in result.stderr
    assert Path("out.csv").read_text() == f"{RESOURCE_HEADER},more\n1,2\n"


@pytest.mark.parametrize("arguments", [
    "resource-monitor --pid 1", "resource-monitor --output x",
    "resource-monitor --output x --pid 0", "resource-monitor --output x --pid 2000000000",
    "resource-monitor --output x --pid 1 --interval 0",
    "resource-monitor --output x --pid 1 --interval nan", "gpu-collect -i 0", "gpu-collect -d soon",
    "gpu-collect extra", "no-such-script", ""])
def test_usage_errors_exit_2_and_write_nothing(arguments):
    assert jobmeter("compat", *arguments.split(), status=2).stderr
    assert os.listdir() == []


def test_gpu_collect_writes_whole_ticks_for_its_duration(tmp_path):
    driver = FakeDriver(tmp_path, [h100(**TRAINING), geforce(power_w=None)])
    output = jobmeter("compat", "gpu-collect", "--duration", 1, env=driver.env).stdout
    header, *rows, last = Path("gpu_data.csv").read_bytes().decode().split("\r\n")
    samples = len(rows) // 2
    assert (header, last) == (GPU_HEADER, "") and samples >= 1
    assert [re.sub(r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d,", "", row) for row in rows] == [
        f"0,{driver.uuid(0)},560,64,98,55,0,0,2619,1980",
        f"1,{driver.uuid(1)},-,33,0,0,0,0,405,210"] * samples
    assert output.startswith(f"Detected 2 GPU(s):\n  GPU 0: {driver.uuid(0)}\n")
    assert output.endswith("Reached 1s duration limit, stopping.\n\n"
                           f"Done. {samples} samples -> {tmp_path}/gpu_data.csv\n")
    assert report("gpu_data.csv")["gpus"][0]["metrics"]["power_w"]["max"] == 560


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_gpu_collect_tells_its_progress_and_stops_at_a_signal(tmp_path, stop):
    driver = FakeDriver(tmp_path, [h100()] * 30)
    with running(JOBMETER, "compat", "gpu-collect", "-o", "g.csv", env=driver.env) as collector:
        await_rows("g.csv", 60)
        collector.send_signal(stop)
        output = collector.communicate(timeout=30)[0]
    assert collector.returncode == 0 and "] Collected 2 samples\n" in output
    assert len(rows_of("g.csv")) == 30 * int(re.search(r"Done\. (\d+) samples", output)[1])


def test_gpu_collect_loses_no_earlier_file_and_follows_no_planted_link(tmp_path):
    driver = FakeDriver(tmp_path, [h100()])
    Path("victim").write_text("kept")
    Path("gpu_data.csv").symlink_to("victim")
    Path("gpu_data.csv.1").write_text("older")
    assert "gpu_data.csv.2" in jobmeter("compat", "gpu-collect", "-d", 1, env=driver.env).stderr
    assert [Path(name).read_text() for name in ("victim", "gpu_data.csv.1")] == ["kept", "older"]
    assert rows_of("gpu_data.csv")


def test_gpu_collect_without_a_gpu_fails_with_the_cause(tmp_path):
    Path("gpu_data.csv").write_text("kept")
    result = jobmeter("compat", "gpu-collect", status=1, env=FakeDriver(tmp_path, []).env)
    assert "no GPU" in result.stderr and Path("gpu_data.csv").read_text() == "kept"


@pytest.mark.parametrize("script, flag", [("resource-monitor", "--append"), ("gpu-collect", "-d,")])
def test_help_is_h_as_in_the_scripts(script, flag):
    assert script in jobmeter("compat", "--help").stdout
    assert flag in jobmeter("compat", script, "-h").stdout
