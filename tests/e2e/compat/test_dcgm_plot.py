"""jobmeter compat dcgm-plot, against the fake driver."""
import signal
import subprocess
from pathlib import Path

import pytest

from fake_gpu import DRIVER_NOT_LOADED, FakeDriver, a100, error, h100, instance
from support import JOBMETER, environment, jobmeter

ACTIVE = {"sm_active_pct": 70, "sm_occupancy_pct": 35, "dram_active_pct": 25}
LINE = "GPU {0} smact=0.700, GPU {0} smocc=0.350, GPU {0} drama=0.250"


def watch(env, *arguments, until, stop=signal.SIGINT):
    """Stops it once that line was printed. Returns all its lines."""
    with subprocess.Popen([JOBMETER, "compat", "dcgm-plot", *arguments], env=environment(env),
                          stdout=subprocess.PIPE, text=True) as process:
        lines = []
        while until not in lines and len(lines) < 60 and (line := process.stdout.readline()):
            lines.append(line.rstrip("\n"))
        process.send_signal(stop)
        lines += process.stdout.read().splitlines()
    assert process.returncode == 0 and until in lines, lines
    return lines


def pictures():
    return sorted(path.name for path in Path().glob("*.png")
                  if path.read_bytes().startswith(b"\x89PNG"))


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_prints_ratios_and_saves_a_picture_when_stopped(tmp_path, stop):
    driver = FakeDriver(tmp_path, [h100(**ACTIVE), h100()])
    banner, *readings, last = watch(driver.env, until=LINE.format(0), stop=stop)
    assert banner == "Monitoring fields: SMACT, SMOCC, DRAMA"
    assert set(readings) == {LINE.format(0)}
    assert last == "Saved plot for GPU 0 to gpu_0_metrics.png"
    assert pictures() == ["gpu_0_metrics.png"]


def test_takes_several_gpus_through_dcgm_and_skips_one_that_is_not_there(tmp_path):
    driver = FakeDriver(tmp_path, [a100(), a100(**ACTIVE), a100(**ACTIVE)], dcgm=True)
    lines = watch(driver.env, "--gpus", "1", "2", "7", until=LINE.format(2))
    assert "No samples for GPU 7, skipping plot." in lines
    assert pictures() == ["gpu_1_metrics.png", "gpu_2_metrics.png"]


def test_the_default_is_the_jobs_first_gpu(tmp_path):
    driver = FakeDriver(tmp_path, [h100(), h100(**ACTIVE)])
    watch({**driver.env, "CUDA_VISIBLE_DEVICES": f"{driver.uuid(1)},0"}, until=LINE.format(1))
    assert pictures() == ["gpu_1_metrics.png"]


def test_mig_instances_are_kept_apart_and_a_missing_value_is_not_0(tmp_path):
    lacking = instance(**{**ACTIVE, "dram_active_pct": None})
    driver = FakeDriver(tmp_path, [h100(mig=[instance(**ACTIVE), lacking])])
    lines = watch(driver.env, until=LINE.format("0.1").replace("0.250", "N/A"))
    assert LINE.format("0.0") in lines
    assert pictures() == ["gpu_0.0_metrics.png", "gpu_0.1_metrics.png"]


@pytest.mark.parametrize("cards, calls, arguments, cause", [
    ([h100()], {"nvmlInit_v2": error(DRIVER_NOT_LOADED),
                "nvmlInitWithFlags": error(DRIVER_NOT_LOADED)}, [], "driver"),
    ([a100()], {}, [], "DCGM"),
    ([h100()], {}, ["--gpus", "5"], "5 names none"),
])
def test_without_data_it_exits_by_itself_with_the_cause(tmp_path, cards, calls, arguments, cause):
    driver = FakeDriver(tmp_path, cards, calls=calls)
    result = jobmeter("compat", "dcgm-plot", *arguments, env=driver.env, status=1, timeout=60)
    assert result.stdout == "No data collected. Exiting.\n" and cause in result.stderr
    assert pictures() == []


@pytest.mark.parametrize("arguments", [["--gpus"], ["--gpus", "0", "x"], ["0"]])
def test_wrong_arguments_are_usage_errors(arguments):
    assert "--gpus" in jobmeter("compat", "dcgm-plot", *arguments, status=2).stderr


def test_h_gives_help_as_in_the_script():
    assert "--gpus" in jobmeter("compat", "dcgm-plot", "-h").stdout
