"""tests/hardware/check-hardware, as far as a fake driver, nvidia-smi and PyTorch can take it."""
import os
import re
import shutil
import subprocess
import sys

import pytest

from fake_gpu import FakeDriver, h100, instance
from support import BUILD, ROOT, environment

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


def test_from_an_unpacked_tree_it_finds_just_the_planted_difference(tmp_path):
    top = tmp_path / "un packed"
    for part in "bin/jobmeter", "libexec/jobmeter/gpu-worker":
        (top / part).parent.mkdir(parents=True)
        shutil.copy(BUILD / part, top / part)
    (top / "share" / "jobmeter").mkdir(parents=True)
    script = shutil.copy(SCRIPT, top / "share" / "jobmeter")
    driver = FakeDriver(tmp_path, [h100(power_w=300)])
    result = check(script, {**with_fakes(driver), "FAKE_SMI_POWER_W": "320"}, "--seconds", "1.5")
    assert result.returncode == 1, result.stderr
    rows = [re.split(r"\s{2,}", line.strip()) for line in result.stdout.splitlines()]
    loads = ["idle", "fp32", "bf16", "copy"]
    assert [row for row in rows if row[-1] == "DIFFERS"] == [
        [load, "mean power", "300.0 W", "320.0 W", "DIFFERS"] for load in loads], result.stdout
    for check_name in "energy (from counter)", "peak memory", "mean utilisation", "tensor verdict":
        assert [row[0] for row in rows if check_name in row and row[-1] == "ok"] == loads
    assert [row[0] for row in rows if "findings" in row and row[-1] == "ok"] == loads[1:]
    calls = {row[0]: row[-1] for row in rows if row[0].startswith("nvml")}
    assert len(calls) == 23 and set(calls.values()) == {"ok", "none", "not supported"}
    assert re.search(r"worker's resident memory +\d", result.stdout)
    assert re.search(r"slowdown of .* -?\d+\.\d\d%", result.stdout)
