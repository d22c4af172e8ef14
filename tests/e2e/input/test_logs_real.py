"""Logs from real GPUs, against figures that a separate script worked out."""
import csv

import pytest

from logs import figures, warnings
from support import MIB, SHARED_DATA, jobmeter, report, require

LOGS = SHARED_DATA / "logs"


@pytest.fixture(autouse=True)
def needs_the_logs():
    require(LOGS.is_dir(), "the real logs are not here")


def test_every_real_log_gives_its_expected_figures():
    with open(LOGS / "expected.tsv") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    jobs = {name: report(LOGS / name) for name in {row["file"] for row in rows}}
    assert len(jobs) >= 14
    for row in rows:
        [gpu] = [gpu for gpu in jobs[row["file"]]["gpus"] if gpu["index"] == int(row["gpu"])]
        if row["count"] == "0":
            assert row["metric"] not in gpu["metrics"] and gpu["missing"][row["metric"]], row
            continue
        stat = gpu["metrics"][row["metric"]]
        assert stat["count"] == int(row["count"]), row
        assert (stat["min"], stat["max"]) == (float(row["min"]), float(row["max"])), row
        assert stat["mean"] == pytest.approx(float(row["mean"]), rel=0.002, abs=0.002), row


def test_only_the_log_of_two_nodes_is_called_mixed():
    mixed = [path.name for path in sorted(LOGS.glob("d*")) if "mixed" in warnings(report(path))]
    assert mixed == ["dmon-a100x4-slurm-killed.txt"]


def test_runs_on_mig_instances_share_one_board_and_its_energy():
    job = report(LOGS / "dcgmi-mig-gpu-i-sections.txt")
    assert figures(job, "power_w", "count") == [15, None, None]
    assert job["gpus"][0]["energy_j"] == pytest.approx((677408328 - 677092357) / 1000, abs=1)


def test_log_without_a_header_needs_and_takes_columns():
    path = LOGS / "query-noheader-units.csv"
    assert "--columns" in jobmeter("report", path, status=1).stderr
    job = report("--columns", "timestamp,utilization.gpu,utilization.memory,memory.used,"
                 "memory.free,temperature.gpu,power.draw", path)
    assert figures(job, "mem_used_bytes", "count", "min") == [(1923, 2 * MIB)]
    assert job["job"]["duration_s"] == pytest.approx(2 * 3600 + 40 * 60 + 36.953)


def test_pmon_is_refused_by_name():
    assert "pmon" in jobmeter("report", LOGS / "pmon-one-process.txt", status=1).stderr
