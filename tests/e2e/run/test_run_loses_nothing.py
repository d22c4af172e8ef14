"""The recording survives what users and jobs do to its place, and so does the job."""
import gzip
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from live import has_ended, ordinary_user, python, running, wait_for_ticks
from recordings import write_node
from support import JOBMETER, MIB, environment, jobmeter, report, wait_for


def run(tmp_path, output, script):
    result = jobmeter("run", "-q", "-i", "0.1", "-o", output, "--", "sh", "-c", script,
                      env={"XDG_STATE_HOME": str(tmp_path / "state")})
    return re.findall(r"the recording is in (.*)", result.stderr)


def test_a_missing_folder_is_made(tmp_path):
    assert run(tmp_path, "new/deeper/", "true") == []
    assert report("new/deeper")["job"]["end"]["exit_code"] == 0


def test_a_place_that_cannot_be_used_gives_way_to_a_named_one(tmp_path):
    path, = run(tmp_path, "/proc/nowhere/job.jsonl", "true")
    assert path.startswith(str(tmp_path / "state")) and report(path)["job"]["samples"] > 0


@pytest.mark.parametrize("harm", ["rm out/job.jsonl; sleep 0.5; rmdir out", "mv out elsewhere",
                                  "echo mine >new; mv new out/job.jsonl"])
def test_a_recording_that_the_job_removes_is_saved_and_named(tmp_path, harm):
    script = f"until [ -s out/job.jsonl ]; do sleep 0.1; done; {harm}"
    path, = run(tmp_path, "out/job.jsonl", script)
    assert report(path)["job"]["end"]["exit_code"] == 0


def test_a_later_run_under_the_same_name_is_pointed_out():
    for _ in range(3):
        jobmeter("run", "-q", "-o", "job.jsonl", "--", "true")
    assert "job.2.jsonl" in jobmeter("report", "job.jsonl").stderr
    assert jobmeter("report", ".").stderr == ""


def test_a_cut_gzip_file_says_so():
    packed = gzip.compress(write_node(Path("a.jsonl"), seconds=600).read_bytes())
    Path("cut.gz").write_bytes(packed[:len(packed) // 2])
    assert "cut short" in jobmeter("report", "cut.gz").stdout


def test_export_writes_a_copied_recording_once():
    jobmeter("run", "-q", "-o", "in/a.jsonl", "--", "true")
    once = jobmeter("export", "in").stdout
    shutil.copy("in/a.jsonl", "in/b.jsonl")
    assert jobmeter("export", "in").stdout == once


def test_a_killed_recorder_is_told_from_a_live_one():
    with running("run", "-i", "0.1", "-o", "job.jsonl", "--", "sleep", "60") as job:
        wait_for_ticks("job.jsonl", 2)
        assert report("job.jsonl")["job"]["running"]
        os.killpg(job.pid, signal.SIGKILL)
        wait_for(lambda: not report("job.jsonl")["job"]["running"], "the recorder's end")
    assert "Killed without notice" in jobmeter("report", "job.jsonl").stdout


def test_a_signal_to_the_shells_job_reaches_a_launchers_workers():
    launcher = "import os, time; os.setpgid(0, 0); os.fork() or print(os.getpid(), flush=True); " \
               "time.sleep(60)"
    with running("run", "-q", "--", *python(launcher), stdout=subprocess.PIPE) as job:
        worker = int(job.stdout.readline())
        os.killpg(job.pid, signal.SIGTERM)
        wait_for(lambda: has_ended(worker), "the worker's end", timeout=20)


def test_a_signal_from_the_jobs_child_to_jobmeter_does_not_reach_the_job():
    jobmeter("run", "-q", "--", "sh", "-c", 'sh -c "kill -USR1 $PPID; sleep 1"; true')


@pytest.mark.alone
def test_signals_in_quick_succession_arrive():
    counter = """if True:
        import signal
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        print(flush=True)
        print(sum(1 for _ in iter(lambda: signal.sigtimedwait([signal.SIGUSR1], 2), None)))"""
    with running("run", "-q", "--", *python(counter), stdout=subprocess.PIPE) as job:
        job.stdout.readline()
        for _ in range(100):
            job.send_signal(signal.SIGUSR1)
            time.sleep(0.005)
        assert 70 <= int(job.stdout.readline()) <= 100


def test_a_filter_that_kills_on_perf_event_open_costs_nothing():
    number = {"x86_64": 298, "aarch64": 241}[os.uname().machine]
    filtered = f"""if True:
        import ctypes, os, struct, sys
        code = ctypes.create_string_buffer(struct.pack("HBBI" * 4, 0x20, 0, 0, 0, 0x15, 0, 1,
            {number}, 6, 0, 0, 0x80000000, 6, 0, 0, 0x7fff0000))
        prctl = ctypes.CDLL(None).prctl
        assert prctl(38, 1, 0, 0, 0) == 0
        assert prctl(22, 2, struct.pack("HP", 4, ctypes.addressof(code)), 0, 0) == 0
        os.execv(sys.argv[1], sys.argv[1:])"""
    result = subprocess.run([*python(filtered), JOBMETER, "run", "-q", "-o", "job.jsonl", "--",
                             "sh", "-c", "exit 7"], env=environment())
    assert result.returncode == report("job.jsonl")["job"]["end"]["exit_code"] == 7


def peak_of(code):
    jobmeter("run", "-q", "-i", "0.2", "-o", "job.jsonl", "--", *python(code))
    return report("job.jsonl")["memory"]


def test_a_file_that_is_mapped_four_times_counts_once():
    Path("data").write_bytes(b"x" * 200 * MIB)
    memory = peak_of("""if True:
        import mmap, time
        file = open("data")
        maps = [mmap.mmap(file.fileno(), 0, mmap.MAP_SHARED | mmap.MAP_POPULATE, mmap.PROT_READ)
                for _ in range(4)]
        time.sleep(1.5)""")
    assert 200 * MIB <= memory["peak_bytes"] <= 300 * MIB


def test_workers_whose_pss_cannot_be_read_are_counted_and_labelled():
    code = """if True:
        import ctypes, os, time
        ctypes.CDLL(None).prctl(4, 0)  # PR_SET_DUMPABLE
        for _ in range(3):
            if os.fork() == 0:
                break
        held = b"x" * (100 << 20)
        time.sleep(2)"""
    with ordinary_user() as (folder, as_user):
        subprocess.run(["bin/jobmeter", "run", "-q", "-i", "0.2", "-o", "job.jsonl", "--",
                        "/usr/bin/python3", "-c", code], check=True, **as_user)
        memory = report(folder / "job.jsonl")["memory"]
    assert memory["source"] == "rss_sum" and memory["peak_bytes"] >= 400 * MIB
