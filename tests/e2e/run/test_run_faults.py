"""Faults of the disk, of jobmeter's own processes and of /proc. None may touch the job."""
import glob
import json
import os
import random
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from live import (NOBODY, child_named, events, has_ended, in_namespaces, objects, ordinary_user,
                  running, series, started, ticks, wait_for_ticks, with_own_proc)
from support import JOBMETER, WORKLOAD, jobmeter, preloading, report, require, wait_for

RUN = ["run", "-i", "0.1", "-o", "job.jsonl"]
JOB = ["sh", "-c", "read _; echo out; exit 3"]


def finish(run):
    out, err = run.communicate("\n", timeout=30)
    assert (out, run.returncode) == ("out\n", 3)
    return err


def test_an_unwritable_recording_is_one_warning_and_the_summary_is_still_true():
    result = jobmeter("run", "-i", "0.1", "-o", "/dev/full", "sh", "-c", "sleep 0.4; exit 3",
                      status=3)
    assert result.stderr.count("No space left") == 1
    assert "Exited with code 3" in result.stderr and "recorded in" not in result.stderr


def test_a_disk_that_fills_and_is_cleared_loses_no_tick():
    Path("disk").mkdir()
    script = f"mount -t tmpfs -o size=64k none disk && cd disk && exec {JOBMETER} \"$@\""
    with started(*in_namespaces("--mount"), "sh", "-c", script, "sh", *RUN, "-q", "--", "sh", "-c",
                 "until [ -s job.jsonl ]; do sleep 0.02; done; cat /dev/zero >filler 2>&-; read _;"
                 "rm filler; read _; cp job.jsonl ..; echo out; exit 3") as run:
        assert "No space left" in run.stderr.readline()
        inside = f"/proc/{run.pid}/cwd/job.jsonl"
        time.sleep(0.5)
        print(file=run.stdin, flush=True)
        wait_for_ticks(inside, 10)
        assert finish(run) == ""
    times = [tick["time_ms"] for tick in ticks("job.jsonl")]
    missed = sum(event["code"] for event in events("job.jsonl", "missed_ticks"))
    assert len(times) + missed > times[-1] // 100 - times[0] // 100


def test_a_quota_leaves_a_recording_that_opens():
    script = f'ulimit -f 22; exec {JOBMETER} "$@"'
    with started("sh", "-c", script, "sh", *RUN, "-q", *JOB) as run:
        assert "File too large" in run.stderr.readline()
        finish(run)
    assert report("job.jsonl")["job"]["end"]["reason"] == "unknown"


@pytest.mark.parametrize("command, status", [([*RUN, "sh", "-c", "exit 3"], 3),
                                             (["record", "-d", "0.2", "-o", "job.jsonl"], 1)])
def test_a_refusal_that_nfs_keeps_until_the_close_is_reported(command, status):
    result = jobmeter(*command, env=preloading("late_refusal"), status=status)
    assert result.stderr.count("job.jsonl: Disk quota exceeded") == 1
    assert "recorded in" not in result.stderr


def test_a_disk_that_hangs_holds_up_neither_the_job_nor_the_summary():
    os.mkfifo("job.jsonl")
    result = jobmeter(*RUN, WORKLOAD, "burn", "0.3", timeout=30)
    assert result.stderr.count("does not answer") == 1 and "Exited with code 0" in result.stderr


def test_a_recording_that_is_removed_is_saved_whole(tmp_path):
    with running(*RUN, *JOB, env={"XDG_STATE_HOME": str(tmp_path)}) as run:
        wait_for_ticks("job.jsonl", 3)
        before = Path("job.jsonl").read_text()
        os.unlink("job.jsonl")
        saved, = wait_for(lambda: list(tmp_path.glob("jobmeter/*")), "the file to be saved")
        finish(run)
    assert saved.read_text().startswith(before) and not Path("job.jsonl").exists()
    assert report(saved)["job"]["end"]["exit_code"] == 3


def test_a_killed_recorder_is_one_warning_and_signals_still_pass():
    with running(*RUN, "sh", "-c", "trap 'echo got' USR1; echo; read _; read _; echo out; exit 3"
                 ) as run:
        run.stdout.readline()
        wait_for_ticks("job.jsonl", 2)
        os.kill(child_named(run.pid, "jm-recorder"), signal.SIGKILL)
        assert "recorder died" in run.stderr.readline()
        run.send_signal(signal.SIGUSR1)
        assert run.stdout.readline() == "got\n"
        assert finish(run) == ""
    assert report("job.jsonl")["job"]["samples"] >= 2


def test_a_stopped_recorder_shows_as_missed_ticks():
    with running(*RUN, *JOB) as run:
        wait_for_ticks("job.jsonl", 2)
        os.kill(child_named(run.pid, "jm-recorder"), signal.SIGSTOP)
        time.sleep(0.6)
        assert "Exited with code 3" in finish(run)
    assert sum(event["code"] for event in events("job.jsonl", "missed_ticks")) >= 4


def test_the_job_and_its_recording_outlive_a_killed_parent():
    with running(*RUN, *JOB) as run:
        wait_for_ticks("job.jsonl", 2)
        recorder = child_named(run.pid, "jm-recorder")
        run.kill()
        wait_for_ticks("job.jsonl", 3)
        assert run.communicate("\n", timeout=30)[0] == "out\n"
        wait_for(lambda: has_ended(recorder), "the recorder to leave")
    assert objects("job.jsonl", "end")[0]["reason"] == "unknown"


def test_a_jump_of_the_wall_clock_is_an_event_and_spoils_no_duration():
    library = glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1")
    require(library, "libfaketime is not installed")
    Path("clock").write_text("+0\n")
    clock = {"LD_PRELOAD": library[0], "FAKETIME_TIMESTAMP_FILE": str(Path("clock").resolve()),
             "FAKETIME_NO_CACHE": "1", "FAKETIME_DONT_FAKE_MONOTONIC": "1",
             "FAKETIME_FORCE_MONOTONIC_FIX": "0"}
    start = time.monotonic()
    with running(*RUN, *JOB, env=clock) as run:
        wait_for_ticks("job.jsonl", 2)
        Path("draft").write_text("-2h\n")
        Path("draft").replace("clock")
        wait_for_ticks("job.jsonl", 4)
        finish(run)
    assert "-7200 s" in events("job.jsonl", "clock_jump")[0]["message"]
    assert 0.4 < report("job.jsonl")["job"]["duration_s"] < time.monotonic() - start


def test_a_thousand_processes_are_measured_with_64_descriptors():
    script = f"ulimit -n 64; exec {JOBMETER} run -i 0.2 -o job.jsonl {WORKLOAD} idle 1000 4"
    subprocess.run(["sh", "-c", script], capture_output=True, check=True)
    assert max(series("job.jsonl", "processes")) == 1000
    assert not events("job.jsonl", "host_gap")
    assert max(series("job.jsonl", "threads")) == 1000
    assert len(report("job.jsonl")["processes"]) > 100


def test_children_are_found_without_children_files_or_a_last_pid():
    # Covering the recorder's own folder takes away the file by which it tells.
    script = f"""
        echo 0 > loadavg; mount --bind loadavg /proc/loadavg; mkdir empty
        sh -c 'mount --bind empty /proc/$$/task/$$
               until [ -s pid ]; do sleep 0.02; done
               exec {JOBMETER} record --pid $(cat pid) -i 0.1 -o job.jsonl' &
        sh -c 'echo $$ > pid; until grep -qs ^.\\"t job.jsonl; do sleep 0.02; done
               exec {WORKLOAD} idle 5 1'
        wait"""
    subprocess.run([*in_namespaces("--mount"), "sh", "-c", script], check=True, timeout=30)
    assert max(series("job.jsonl", "processes")) == 5


def test_as_pid_1_it_passes_on_signals_and_reaps_orphans():
    script = f"({WORKLOAD} burn 0.3 &) | cat; read _"
    with started(*with_own_proc(), JOBMETER, *RUN, "sh", "-c", script) as outside:
        truth = json.loads(outside.stdout.readline())
        os.kill(child_named(outside.pid, "jobmeter"), signal.SIGTERM)
        assert outside.wait(30) == 128 + signal.SIGTERM
    assert report("job.jsonl")["cpu"]["time_s"] == pytest.approx(truth["cpu_s"], abs=0.03)


def test_the_proc_of_another_pid_namespace_gives_a_warning_and_no_false_figures():
    with started(*in_namespaces("--pid", "--fork"), JOBMETER, *RUN, *JOB) as run:
        warning, = finish(run).splitlines()
    assert "pid namespace" in warning and not Path("job.jsonl").exists()


@pytest.mark.parametrize("hidepid", [0, 2])
def test_a_setuid_child_costs_only_the_figures_that_it_hides(hidepid):
    require(os.geteuid() == 0, "making a setuid program takes root")
    with ordinary_user() as (folder, _):
        script = f"""
            mount -o remount,hidepid={hidepid} /proc; mount -t tmpfs none setuid
            cp workload setuid; chown 1 setuid/workload; chmod u+s setuid/workload
            setpriv --reuid {NOBODY} --regid {NOBODY} --clear-groups bin/jobmeter run -i 0.1 \\
                -o job.jsonl sh -c '(read _; exec setuid/workload burn 1); sleep 0.3; exit 3'"""
        (folder / "setuid").mkdir()
        with started(*with_own_proc(), "sh", "-c", script, cwd=folder) as run:
            # Under hidepid a process is followed only if it was seen before it turned setuid.
            wait_for(lambda: 2 in series(folder / "job.jsonl", "processes"), "the child")
            truth = json.loads(run.communicate("\n", timeout=60)[0])
        shutil.copy(folder / "job.jsonl", ".")
    assert run.returncode == 3
    assert report("job.jsonl")["cpu"]["time_s"] == pytest.approx(truth["cpu_s"], abs=0.04)
    rows = [tick["job", ] for tick in ticks("job.jsonl")]
    assert any(row["read_bytes"] is None for row in rows)
    assert all(row["rss_bytes"] != 0 for row in rows)


def test_sigkill_at_200_random_moments_loses_at_most_the_last_tick():
    chance = random.Random(7)
    for batch in range(10):
        names = [f"{batch}-{each}.jsonl" for each in range(20)]
        runs = [subprocess.Popen([JOBMETER, "run", "-i", "0.1", "-o", name, "sleep", "60"],
                                 start_new_session=True) for name in names]
        for name, run in zip(names, runs):
            wait_for(lambda: ticks(name), "the first tick")
            time.sleep(chance.uniform(0, 0.02))
            seen = len(ticks(name))
            os.killpg(run.pid, signal.SIGKILL)
            run.wait()
            job = report(name)["job"]
            assert job["samples"] >= seen and job["end"]["reason"] == "unknown"


def test_each_tick_is_on_disk_before_the_next_is_due():
    with running("run", "-i", "60", "-o", "job.jsonl", *JOB):
        wait_for(lambda: ticks("job.jsonl"), "the first tick")
        assert report("job.jsonl")["job"]["samples"] == 1
