"""A driver that is broken or talks nonsense costs the readings concerned, and falsifies none."""
import ctypes.util
import os

import pytest

from fake_gpu import (ALL_ONES, DRIVER_NOT_LOADED, NO_PERMISSION, TRAINING, UNKNOWN,
                      VERSION_MISMATCH, FakeDriver, error, h100, instance, process, ramp)
from gpu_worker import Worker
from support import GIB, require


def no_gpu_event(env):
    with Worker(env) as worker:
        worker.read()
        assert worker.ended and worker.process.wait(30) == 0
    event, = worker.all_events
    assert event["kind"] == "no_gpu" and "\n" not in event["message"]
    return event["code"], event["message"]


def test_machine_without_a_driver_is_no_fault():
    require(not ctypes.util.find_library("nvidia-ml"), "this machine has an NVIDIA driver")
    code, message = no_gpu_event({})
    assert code == 0 and "no NVIDIA driver" in message


def test_library_in_the_working_folder_is_not_loaded(tmp_path):
    require(not ctypes.util.find_library("nvidia-ml"), "this machine has an NVIDIA driver")
    driver = FakeDriver(tmp_path, [h100()])
    library = driver.env["LD_LIBRARY_PATH"].split(":")[0] + "/libnvidia-ml.so.1"
    os.symlink(library, "libnvidia-ml.so.1")
    assert no_gpu_event({**driver.env, "LD_LIBRARY_PATH": ".:"})[0] == 0


def test_library_that_cannot_be_loaded_is_a_fault(tmp_path):
    (tmp_path / "libnvidia-ml.so.1").write_text("")
    code, message = no_gpu_event({"LD_LIBRARY_PATH": str(tmp_path)})
    assert code == 1 and str(tmp_path) in message


@pytest.mark.parametrize("cards, call, result, code, words", [
    (1, "nvmlInit_v2", VERSION_MISMATCH, 1, "version mismatch"),
    (1, "nvmlInit_v2", DRIVER_NOT_LOADED, 1, "not loaded"),
    (1, "nvmlInit_v2", 12345, 1, "12345"),
    (1, "nvmlDeviceGetCount_v2", UNKNOWN, 1, "999"),
    (2, "nvmlDeviceGetHandleByIndex_v2", NO_PERMISSION, 1, "permission"),
    (0, "nvmlInit_v2", 0, 0, "no GPUs")])
def test_driver_without_figures_says_why(tmp_path, cards, call, result, code, words):
    found, message = no_gpu_event(FakeDriver(tmp_path, [h100()] * cards,
                                             calls={call: error(result)}).env)
    assert found == code and words in message


def test_gpu_without_a_handle_is_lost_and_a_barred_one_is_not_ours(tmp_path):
    barred = h100(calls={"nvmlDeviceGetHandleByIndex_v2": error(NO_PERMISSION)})
    driver = FakeDriver(tmp_path, [barred, h100(lost=1), h100()], count=2**32 - 1)
    with Worker(driver.env) as worker:
        worker.tick()
        reply = worker.tick()
    assert [gpu["index"] for gpu in worker.declared.values()] == [1, 2]
    assert reply.gpus[0] == {} and reply.gpus[1]["power_w"] == 70
    assert [(event["kind"], event["gpu"]) for event in worker.all_events] == [("gpu_lost", 0)]


def test_gpu_lost_in_mid_run_repeats_nothing_and_can_return(tmp_path):
    driver = FakeDriver(tmp_path, [h100(**TRAINING, processes=[process(11)]), h100(),
                                   h100(mig=[instance()])])
    with Worker(driver.env) as worker:
        worker.until(lambda reply: "sm_active_pct" in reply.gpus[0])
        driver.set(0, lost=True)
        driver.set(2, lost=True)
        for reply in worker.tick(), worker.tick(), worker.tick():
            assert [bool(values) for values in reply.gpus.values()] == [False, True, False, False]
            assert reply.processes == {}
        driver.set(0, lost=False)
        worker.until(lambda reply: reply.gpus[0].get("sm_active_pct") == 86.4 and reply.processes)
    assert [(event["kind"], event["gpu"]) for event in worker.all_events] == [
        ("gpu_lost", 0), ("gpu_lost", 2)]


def test_driver_that_fails_every_call_leaves_a_gap_and_an_event(tmp_path):
    driver = FakeDriver(tmp_path, [h100(**TRAINING, processes=[process(11)])])
    with Worker(driver.env) as worker:
        worker.until(lambda reply: "sm_active_pct" in reply.gpus[0])
        driver.fault("nvml*", error(UNKNOWN))
        assert worker.until(lambda reply: "sm_active_pct" not in reply.gpus[0]).gpus[0] == {}
        worker.until(lambda reply: worker.reason(0, "pcie_tx_bytes_per_s") and
                     worker.reason(0, "pcie_rx_bytes_per_s"))
        assert worker.events("bad_reading")[0]["message"].startswith("util_pct and")
        assert worker.tick().objects == []
        driver.fault("nvml*", None)
        assert worker.tick().gpus[0]["power_w"] == 560


NONSENSE = {
    "util_pct": 101, "mem_util_pct": 2**31, "power_w": 4e6, "temp_c": 511, "mem_temp_c": 0,
    "sm_clock_mhz": 10**6, "mem_clock_mhz": ALL_ONES, "encoder_pct": 255, "power_limit_w": 0,
    "clock_reasons": 2**40, "energy_j": 0, "ecc_single_bit_errors": ALL_ONES,
    "pcie_replays": ALL_ONES, "thermal_violation_s": ALL_ONES, "mem_used_bytes": 200 * GIB,
    "sm_active_pct": "nan", "tensor_active_pct": -3, "dram_active_pct": 250,
    "nvlink_tx_bytes_per_s": "inf",
}


def test_nonsense_is_missing_with_a_reason_and_one_event(tmp_path):
    driver = FakeDriver(tmp_path, [h100(**NONSENSE, sm_occupancy_pct=20)])
    with Worker(driver.env) as worker:
        card = worker.until(lambda reply: "sm_occupancy_pct" in reply.gpus[0]).gpus[0]
        assert worker.tick().objects == []
    assert not {*NONSENSE, "mem_free_bytes"} & set(card)
    assert all(worker.reason(0, metric) for metric in NONSENSE)
    assert card["decoder_pct"] == 0 and card["sm_occupancy_pct"] == 20
    assert "util_pct and" in worker.events("bad_reading")[0]["message"]


def rises(values):
    """What a reader makes of a counter: a fall is a restart, and a gap is bridged."""
    present = [value for value in values if value is not None]
    return sum(max(after - before, 0) for before, after in zip(present, present[1:]))


@pytest.mark.parametrize("readings, least, most", [
    ([5e6, 5e6 + 10, 7, 5e6 + 30, 5e6 + 40], 40, 40),  # one glitch down
    ([5e6, 5e6 + 10, 9e9, 5e6 + 30, 5e6 + 40], 40, 40),  # one glitch up
    ([5e6, 5e6 + 10, 1, 11, 21, 31], 30, 50),  # a restart
    ([4294950, 4294960, 3, 13, 23, 33], 30, 50),  # a wrap at 32 bits
    ([5e6, 5e6 + 10, 9e9, 9e9 + 10, 9e9 + 20], 20, 40),  # a jump that lasts
    ([5e6, 5e6 + 10, 1, 2, 5e6 + 40, 5e6 + 50, 5e6 + 60], 20, 60),  # a long glitch
])
def test_counter_that_jumps_adds_nothing_false(tmp_path, readings, least, most):
    driver = FakeDriver(tmp_path, [h100()])
    recorded = []
    with Worker(driver.env) as worker:
        for reading in readings:
            driver.set(0, energy_j=reading)
            recorded.append(worker.tick().gpus[0].get("energy_j"))
    assert least <= rises(recorded) <= most
    assert len(worker.events("bad_reading")) == 1


def test_energy_counter_that_stands_still_is_not_no_energy(tmp_path):
    driver = FakeDriver(tmp_path, [h100(energy_j=5e6), h100(power_violation_s=ramp(1, 9e5))])
    with Worker(driver.env) as worker:
        reply = worker.until(lambda reply: "energy_j" not in reply.gpus[0])
    assert {"energy_j", "power_violation_s", "thermal_violation_s"} <= set(reply.gpus[1])


def test_names_that_are_not_text_stay_text(tmp_path):
    driver = FakeDriver(tmp_path, [
        h100(name=b"\xff\xfeGPU\x1b[2J\n", uuid="GPU-" + "x" * 200), h100(name=None, uuid=None),
        h100(uuid="GPU-twin"), h100(uuid="GPU-twin", compute_capability=123456)],
        version=b"\x80" * 200)
    with Worker(driver.env) as worker:
        assert [card["power_w"] for card in worker.tick().gpus.values()] == [70] * 4
    cards = worker.declared
    assert cards[0]["name"] == "??GPU?[2J?" and set(cards[0]["driver"]) == {"?"}
    assert [card.get("uuid", "")[:8] for card in cards.values()] == ["GPU-xxxx", "", "GPU-twin", ""]
    assert "compute_capability" not in cards[3]


def host_memory():
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


@pytest.mark.parametrize("size", [None, host_memory()], ids=["unsupported", "the_host_s"])
def test_unified_memory_is_missing_but_a_process_s_is_known(tmp_path, size):
    driver = FakeDriver(tmp_path, [h100(memory_bytes=size, processes=[process(11, GIB)])])
    with Worker(driver.env) as worker:
        reply = worker.tick()
    assert not {"mem_used_bytes", "mem_free_bytes"} & set(reply.gpus[0])
    assert "memory_bytes" not in worker.declared[0]
    assert reply.processes[0, 11]["memory_bytes"] == GIB


def test_nonsense_about_processes_is_dropped_value_by_value(tmp_path):
    driver = FakeDriver(tmp_path, [h100(util_pct=90, claimed_process_count=10**9, processes=[
        process(0), process(2**31 + 5), process(11, ALL_ONES, 40), process(12, 900 * GIB, 30),
        process(13, GIB, 4000, mem_util_pct=7), process(14, GIB, 20, sample_time_us=2**62)])],
        v3_entry_bytes=32)
    with Worker(driver.env) as worker:
        for _ in range(2):
            assert worker.tick().processes == {
                (0, 11): {"sm_util_pct": 40, "mem_util_pct": 0},
                (0, 12): {"sm_util_pct": 30, "mem_util_pct": 0},
                (0, 13): {"memory_bytes": GIB, "mem_util_pct": 7},
                (0, 14): {"memory_bytes": GIB, "sm_util_pct": 20, "mem_util_pct": 0}}
    assert worker.events("bad_reading")


@pytest.mark.parametrize("growth", [1, 2**31])
def test_long_list_is_read_whole_whatever_size_the_driver_asks_for(tmp_path, growth):
    pids = range(100, 700)
    driver = FakeDriver(tmp_path, [h100(list_grows_by=growth,
                                        processes=[process(pid, 4096, 1) for pid in pids])])
    with Worker(driver.env) as worker:
        users = worker.tick().processes
    assert {pid: user["sm_util_pct"] for (_, pid), user in users.items()} == dict.fromkeys(pids, 1)


def test_list_that_never_fits_costs_only_the_list(tmp_path):
    driver = FakeDriver(tmp_path, [h100(processes=[process(11)])],
                        calls={f"nvmlDeviceGetComputeRunningProcesses{version}": error(7)
                               for version in ("", "_v2", "_v3")})
    with Worker(driver.env) as worker:
        reply = worker.tick()
    assert reply.processes == {} and reply.gpus[0]["power_w"] == 70
    assert worker.events("bad_reading")


def test_storm_of_xids_neither_stalls_a_tick_nor_loses_one(tmp_path):
    with Worker(FakeDriver(tmp_path, [h100(xids=[(0, 13)] * 100)]).env) as worker:
        worker.tick()
        assert 0 < len(worker.events("xid")) < 100
        worker.until(lambda reply: len(worker.events("xid")) == 100)
