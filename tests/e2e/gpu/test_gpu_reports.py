"""From the fake driver, through a recording, to the report."""
import subprocess
from pathlib import Path

import pytest

from fake_gpu import TRAINING, FakeDriver, a100, h100, instance
from support import GIB, JOBMETER, environment, report, wait_for


class Job:
    """A process on a GPU under `jobmeter run`, which goes on until the block is left."""

    def __init__(self, driver, words):
        self.recorder = subprocess.Popen(
            [JOBMETER, "run", "-q", "-i", "0.1", "-o", "job.jsonl", "--", *words, "sh", "-c",
             "echo $$; exec cat"], env=environment(driver.env), stdin=subprocess.PIPE,
            stdout=subprocess.PIPE)
        self.pid = int(self.recorder.stdout.readline())

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.recorder.communicate(timeout=30)
        assert self.recorder.returncode == 0

    @staticmethod
    def go_on(ticks):
        """Waits until the process has been seen on a GPU that many more times."""
        def seen():
            return Path("job.jsonl").exists() and Path("job.jsonl").read_text().count('["u",')
        wanted = seen() + ticks
        wait_for(lambda: seen() >= wanted, "more ticks")


@pytest.mark.parametrize("card, lacking", [
    (h100, set()), (a100, {"fp16_active_pct", "fp64_active_pct"})], ids=["gpm", "dcgm"])
def test_report_gives_the_card_s_values(tmp_path, card, lacking):
    driver = FakeDriver(tmp_path, [card(**TRAINING)], dcgm=True)
    with Job(driver, driver.on_gpu(0, sm_util_pct=97)) as job:
        wait_for(lambda: job.go_on(2) or set(report("job.jsonl")["gpus"][0]["missing"]) == lacking,
                 "counters")
    gpu, = report("job.jsonl")["gpus"]
    expected = {name: value for name, value in TRAINING.items() if name not in lacking}
    assert {name: gpu["metrics"][name]["mean"] for name in expected} == pytest.approx(expected)
    assert gpu["energy_source"] == "counter"


def test_energy_is_true_across_a_glitch_and_without_a_counter(tmp_path):
    driver = FakeDriver(tmp_path, [h100(power_w=500), h100(power_w=500, energy_j=None)])
    with Job(driver, driver.on_gpu(0)) as job:
        for energy_j in 3, 8e9, True:
            job.go_on(3)
            driver.set(0, energy_j=energy_j)
        job.go_on(3)
    result = report("job.jsonl")
    glitched, integrated = result["gpus"]
    assert 0 < glitched["energy_j"] <= 500 * driver.now()
    assert integrated["energy_source"] == "power"
    assert integrated["energy_j"] == pytest.approx(500 * integrated["energy_covers_s"], rel=0.01)
    assert [event["kind"] for event in result["events"]].count("bad_reading") == 1


def test_mig_instance_brings_its_board_and_its_xid(tmp_path):
    driver = FakeDriver(tmp_path, [h100(mig=[instance(), instance(tensor_active_pct=40)])])
    with Job(driver, driver.on_gpu((0, 1), memory_bytes=3 * GIB)) as job:
        driver.xid((0, 1), 31)
        job.go_on(4)
    result = report("job.jsonl")
    assert [(gpu["mig"], gpu["in_job"]) for gpu in result["gpus"]] == [
        (None, True), (0, False), (1, True)]
    used, = next(each["gpus"] for each in result["processes"] if each["pid"] == job.pid)
    assert (used["peak_memory_bytes"], used["sm_util_pct"]) == (3 * GIB, None)
    assert len(used["device"]["xid_errors"]) == 1


def test_accounting_catches_a_spike_after_the_last_reading(tmp_path):
    driver = FakeDriver(tmp_path, [h100(accounting=True)])
    with Job(driver, driver.on_gpu(0, memory_bytes=GIB)) as job:
        job.go_on(2)
        driver.place(job.pid, 0, peak_memory_bytes=7 * GIB, ended=True)
        wait_for(lambda: str(7 * GIB // 1024) in Path("job.jsonl").read_text(), "the last peak")
    process, = (each for each in report("job.jsonl")["processes"] if each["gpus"])
    used, = process["gpus"]
    assert (used["peak_memory_bytes"], used["peak_memory_source"]) == (7 * GIB, "accounting")
