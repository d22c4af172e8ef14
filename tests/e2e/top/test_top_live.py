"""jobmeter top on running processes, with the fake driver."""
import re
import subprocess

import pytest

from fake_gpu import HANG, TRAINING, FakeDriver, a100, h100, instance
from support import GIB, jobmeter
from tmux_screen import Screen, row, top


@pytest.fixture
def start():
    """Starts processes that end with the test."""
    started = []

    def starter(*command):
        started.append(subprocess.Popen(command))
        return started[-1]

    yield starter
    for process in started:
        process.kill()
        process.wait()


def test_once_shows_the_node_with_counters_and_mig(tmp_path, start):
    driver = FakeDriver(tmp_path, [h100(**TRAINING), a100(), h100(mig=[instance()])])
    sleeper = start("sleep", "600")
    driver.place(sleeper.pid, 0, memory_bytes=3 * GIB, sm_util_pct=80)
    text = jobmeter("top", "--once", env={**driver.env, "LC_ALL": "C"}).stdout
    assert " ".join(row(text, "0")[4:]) == "98% 86% 45% 38% 60/80 GiB 560/700 W 64C 1980 MHz none"
    assert row(text, "1")[2:6] == ["0%", "-", "-", "-"]
    assert "0.0/20" in row(text, "2.0")
    assert re.fullmatch(r"0 3.00 GiB 80% \S+ \S+ .iB yes \(counter\) sleep 600",
                        " ".join(row(text, str(sleeper.pid))[2:]))
    assert "Power 690 W  3 GPUs" in text


def test_a_pid_without_a_gpu_shows_its_cpu_and_its_end(tmp_path, start):
    burner = start("sh", "-c", "while :; do :; done")
    env = FakeDriver(tmp_path, []).env
    with Screen(top("--pid", burner.pid, "-i", 0.2), env=env) as screen:
        screen.shows("LIVE", "No GPU figures", without=["TENSOR", "jobmeter top"])
        screen.until(lambda text: re.search(rf"{burner.pid} +\S+ +[1-9]\d*%", text), "CPU use")
        subprocess.run(["kill", "-STOP", str(burner.pid)], check=True)
        screen.until(lambda text: re.search(rf"{burner.pid} +\S+ +0%", text), "no CPU use")
        burner.kill()
        screen.shows("Ended", without=["LIVE"])
        screen.press("q")
        assert screen.status() == 0


def test_a_pid_that_does_not_exist_is_told_of_without_a_view():
    with Screen(top("--pid", 2**22 + 1), 120) as screen:
        assert screen.status() == 1
        screen.assert_restored()
        screen.shows("jobmeter: ", str(2**22 + 1))


def test_keys_answer_and_values_go_stale_while_the_driver_hangs(tmp_path, start):
    driver = FakeDriver(tmp_path, [h100(**TRAINING), h100()])
    sleeper = start("sleep", "600")
    driver.place(sleeper.pid, 0, memory_bytes=3 * GIB, sm_util_pct=80)

    def hang():
        driver.fault("nvml*", HANG)
        screen.shows("560/700 W?", "stale", "3.00 GiB?", "LIVE")

    with Screen(top("--pid", sleeper.pid, "-i", 0.2), env=driver.env) as screen:
        screen.shows("560/700 W ", "yes (counter)", "1× H100")
        driver.xid(0, 13)
        screen.shows("XID 13: GPU 0")
        hang()
        screen.press("?")
        screen.shows("this help")
        screen.press("Escape")
        driver.fault("nvml*", None)
        screen.shows("560/700 W ", without=["stale", "No GPU readings"])
        hang()
        screen.press("q")
        assert screen.status() == 0
        screen.assert_restored()
