"""tests/hardware/check-hardware, as far as a fake driver, nvidia-smi and PyTorch can take it."""
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile

import pytest

from fake_gpu import ACTIVITY, UNKNOWN, FakeDriver, error, h100, instance, ramp
from support import BUILD, GIB, ROOT, environment

SCRIPT = ROOT / "tests" / "hardware" / "check-hardware"
PROGRAMS = ROOT / "tests" / "fakes" / "programs"


def check(script, env, *arguments):
    return subprocess.run([sys.executable, script, *arguments], env=environment(env), timeout=200,
                          capture_output=True, text=True)


def with_fakes(driver):
    return {**driver.env, "PATH": f"{PROGRAMS}:{os.environ['PATH']}", "PYTHONPATH": str(PROGRAMS),
            "PYTHONDONTWRITEBYTECODE": "1", "TMPDIR": str(driver.folder)}


def test_without_nvidia_smi_it_says_that_there_is_no_gpu(tmp_path):
    result = check(SCRIPT, {"PATH": str(tmp_path)})
    assert result.returncode == 2 and "no NVIDIA GPU" in result.stderr


@pytest.mark.parametrize("cards, words", [([], "No devices"), ([h100(mig=[instance()])], "MIG")])
def test_without_a_whole_gpu_it_says_so(tmp_path, cards, words):
    result = check(SCRIPT, with_fakes(FakeDriver(tmp_path, cards)))
    assert result.returncode == 2 and words in result.stderr


def run_check(tmp_path, *loads, lies=None, script=SCRIPT, **card):
    driver = FakeDriver(tmp_path, [h100(power_w=300, sm_clock_mhz=1800, **card)])
    jobmeter = ["--jobmeter", BUILD / "bin" / "jobmeter"] if script == SCRIPT else []
    result = check(script, {**with_fakes(driver), "FAKE_LIES": json.dumps(lies or {})}, *jobmeter,
                   "--seconds", "2", *(f"--only={load}" for load in loads))
    return result, [re.split(r"\s{2,}", line.strip()) for line in result.stdout.splitlines()]


def checks_that(outcome, rows):
    return {row[1] for row in rows if row[-1] == outcome}


def test_from_an_unpacked_tree_it_survives_a_failing_load_and_leaves_one_archive(tmp_path):
    top = tmp_path / "un packed"
    for part in "bin/jobmeter", "libexec/jobmeter/gpu-worker":
        (top / part).parent.mkdir(parents=True)
        shutil.copy(BUILD / part, top / part)
    shutil.copytree(SCRIPT.parent, top / "share" / "jobmeter")
    result, rows = run_check(tmp_path, script=top / "share" / "jobmeter" / SCRIPT.name)
    assert result.returncode == 1, result.stderr
    assert [row[:2] for row in rows if row[-1] == "DIFFERS"] == [["training", "runs to its end"]]
    assert checks_that("ok", rows) >= {*LIES, *CAUGHT_TOO, "energy of one of two"} - {"process"}
    assert re.search(r"Never judged: .*sync_boost_violation_s.*pcie_replays", result.stdout)
    calls = {row[0]: row[-1] for row in rows if row[0].startswith("nvml")}
    assert len(calls) == 23 and set(calls.values()) == {"ok", "none", "not supported"}
    assert re.search(r"worker's resident memory +\d", result.stdout)
    assert re.search(r"slowdown of .* -?\d+\.\d\d%", result.stdout)
    archive, = tmp_path.rglob("jobmeter-hardware-*")
    with tarfile.open(archive) as files:
        assert {name.rpartition("/")[2] for name in files.getnames()} >= {
            "table.txt", "bf16.jsonl", "bf16.smi.csv", "nvml-calls.json", "doctor.txt"}


def test_a_truthful_card_passes(tmp_path):
    result, _ = run_check(tmp_path, "bf16")
    assert result.returncode == 0, result.stdout


LIES = {
    **dict.fromkeys(ACTIVITY, 55),
    **dict.fromkeys(["util_pct", "mem_util_pct", "encoder_pct", "decoder_pct", "jpeg_pct",
                     "ofa_pct"], 55),
    **dict.fromkeys(["power_violation_s", "thermal_violation_s"], ramp(1)),
    **dict.fromkeys(["ecc_single_bit_errors", "ecc_double_bit_errors"], ramp(10)),
    **dict.fromkeys(["pcie_rx_bytes_per_s", "pcie_tx_bytes_per_s", "nvlink_rx_bytes_per_s",
                     "nvlink_tx_bytes_per_s"], 200 * GIB),
    "power_w": 400, "energy_j": ramp(450), "power_limit_w": 500, "temp_c": 190, "mem_temp_c": 90,
    "sm_clock_mhz": 7, "mem_clock_mhz": 1000, "mem_used_bytes": 40 * GIB, "clock_reasons": 4,
    "mem_reserved_bytes": GIB,
    "process": {"memory_bytes": 30 * GIB, "sm_util_pct": 30, "mem_util_pct": 60},
}
CAUGHT_TOO = {"mem_free_bytes", "tensor_active_pct, by FLOP/s", "share of peak, by FLOP/s",
              "dram_active_pct, by bytes", "process memory", "process SM use", "process memory use"}


def test_each_reading_fails_when_the_driver_lies_about_it_to_jobmeter_alone(tmp_path):
    result, rows = run_check(tmp_path, "bf16", "copy", "pcie", lies=LIES)
    assert result.returncode == 1
    assert {*LIES, *CAUGHT_TOO} - checks_that("DIFFERS", rows) == {"process"}


def test_counters_that_fail_wholly_are_a_difference(tmp_path):
    result, rows = run_check(tmp_path, "bf16", calls={"nvmlGpmSampleGet": error(UNKNOWN)})
    assert result.returncode == 1 and checks_that("DIFFERS", rows) >= set(ACTIVITY)
