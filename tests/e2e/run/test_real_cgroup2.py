"""Limits and OOM kills on a real kernel with cgroup v2, in a QEMU guest."""
import json
import re
from pathlib import Path

import pytest

from live import series
from support import MIB, jobmeter, report, run_in_guest


@pytest.fixture(scope="module")
def share(tmp_path_factory):
    return run_in_guest(Path(__file__).with_name("cgroup2_cases.sh"),
                        tmp_path_factory.mktemp("guest"))


def test_files_in_tmpfs_count_and_are_named_apart(share):
    assert 200 * MIB <= report(share / "tmpfs.jsonl")["memory"]["peak_bytes"] <= 230 * MIB
    assert "200 MiB in tmpfs" in jobmeter("report", share / "tmpfs.jsonl").stdout


@pytest.mark.parametrize("case", ["launcher", "stage"])
def test_the_memory_of_a_launcher_or_a_pipeline_is_not_the_jobs(share, case):
    assert max(series(share / f"{case}.jsonl", "cgroup_held_bytes")) > 264 * MIB
    assert 64 * MIB <= report(share / f"{case}.jsonl")["memory"]["peak_bytes"] <= 80 * MIB


def test_the_limit_counts_the_launcher_though_the_jobs_peak_does_not(share):
    result = report(share / "launcher_and_tmpfs.jsonl")
    assert 110 * MIB <= result["memory"]["peak_bytes"] <= 125 * MIB
    finding, = [each for each in result["findings"] if each["id"] == "near_memory_limit"]
    assert re.search(r"About 20\d MiB of that was held outside the command", finding["evidence"])


def test_memory_high_is_a_limit(share):
    assert " of 300 MiB" in jobmeter("report", share / "high.jsonl").stdout


@pytest.mark.parametrize("case", ["piped", "slow_stage"])
def test_a_pipeline_does_not_hide_an_oom_kill(share, case):
    assert report(share / f"{case}.jsonl")["job"]["end"]["reason"] == "oom"


def test_a_recorder_that_dies_with_the_job_leaves_a_probable_cause(share):
    assert "Probably ran out of memory" in (share / "whole.txt").read_text()
    assert json.loads((share / "whole.json").read_text())["job"]["running"] is False


def test_a_kill_is_seen_though_the_cgroup_is_gone_by_the_next_tick(share):
    assert report(share / "removed.jsonl")["job"]["end"]["reason"] == "oom"
