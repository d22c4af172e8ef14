"""What the worker reads of healthy cards of each kind, and what that costs."""
import json
import os
import signal
import subprocess
import time
from collections import Counter

import pytest

from fake_gpu import (ACTIVITY, ALL_ONES, FUNCTION_NOT_FOUND, HANG, NO_PERMISSION, NOT_SUPPORTED,
                      TRAINING, UNKNOWN, VIOLATIONS, FakeDriver, a100, error, geforce, h100,
                      instance, process)
from gpu_worker import Worker
from support import GIB, MIB, wait_for


def has(metric, gpu=0):
    return lambda reply: metric in reply.gpus.get(gpu, {})


def gpu_metrics(worker):
    return {column["name"] for column in worker.header["rows"]["g"]["columns"]}


def test_h100_gives_every_metric_and_needs_no_note(tmp_path):
    driver = FakeDriver(tmp_path, [h100(**TRAINING)])
    with Worker(driver.env) as worker:
        worker.tick()
        assert worker.declared[0]["vendor"] == "nvidia"
        assert worker.declared[0]["counters"] == "gpm"
        card = worker.until(has("sm_active_pct")).gpus[0]
    assert set(card) == gpu_metrics(worker)
    assert {name: card[name] for name in TRAINING} == TRAINING
    assert (worker.missing, worker.all_events) == ({}, [])


@pytest.mark.parametrize("cards, old", [([a100()], False), ([geforce()], False), ([h100()], True),
                                        ([h100(mig=[instance()])], False), ([h100(lost=1)], False)],
                         ids=["a100", "geforce", "old_driver", "mig", "lost"])
def test_each_metric_has_a_value_or_one_note(tmp_path, cards, old):
    with Worker(FakeDriver(tmp_path, cards, old=old).env) as worker:
        worker.until(lambda reply: all(
            metric in values or worker.reason(gpu, metric)
            for gpu, values in reply.gpus.items() for metric in gpu_metrics(worker)))
        assert worker.tick().objects == []


def test_geforce_says_what_it_lacks_and_leaves_dcgm_alone(tmp_path):
    driver = FakeDriver(tmp_path, [geforce()], dcgm=True, log=True)
    with Worker(driver.env) as worker:
        card = worker.tick().gpus[0]
    for metric in "mem_temp_c", "ecc_double_bit_errors", "tensor_active_pct":
        assert metric not in card and worker.reason(0, metric) == "not supported by this GPU"
    assert (card["mem_used_bytes"], card["mem_reserved_bytes"]) == (0, 308 * MIB)
    assert not [call for call in driver.calls() if call.startswith("dcgm")]


def test_old_driver_is_read_through_its_old_calls(tmp_path):
    driver = FakeDriver(tmp_path, [h100(clock_reasons=4, xids=[(0, 31)], processes=[
        process(11, GIB, 30), process(12, 2 * GIB, 20)])], old=True)
    with Worker(driver.env) as worker:
        reply = worker.tick()
    assert reply.gpus[0]["clock_reasons"] == 4
    assert reply.gpus[0]["mem_used_bytes"] == 3 * GIB + 479 * MIB
    assert worker.reason(0, "mem_reserved_bytes") == "not supported by this driver version"
    assert {pid: user["memory_bytes"] for (_, pid), user in reply.processes.items()} == {
        11: GIB, 12: 2 * GIB}
    assert [event["code"] for event in worker.events("xid")] == [31]
    assert "driver 520 or newer" in worker.events("counters")[0]["message"]


def test_refused_calls_are_replaced_by_their_siblings(tmp_path):
    counters = {**{name: 10 + i for i, name in enumerate(VIOLATIONS)}, "temp_c": 61,
                "ecc_single_bit_errors": 3, "ecc_double_bit_errors": 4, "pcie_replays": 5}
    driver = FakeDriver(tmp_path, [h100(**counters), h100()], calls={
        "nvmlDeviceGetFieldValues": error(NOT_SUPPORTED),
        "nvmlDeviceGetTemperature": error(FUNCTION_NOT_FOUND)})
    with Worker(driver.env) as worker:
        for card in worker.tick().gpus[0], worker.tick().gpus[0]:
            assert {name: card[name] for name in counters} == counters
            assert card["energy_j"] == pytest.approx(5e6, abs=1e4)


def test_gpm_samples_are_never_compared_within_the_refresh_period(tmp_path):
    with Worker(FakeDriver(tmp_path, [h100(**TRAINING)]).env) as worker:
        worker.until(has("sm_active_pct"))
        for _ in range(10):
            worker.socket.sendall(b"?")
            assert worker.read().gpus[0]["sm_active_pct"] == TRAINING["sm_active_pct"]


def test_gpm_that_is_denied_says_what_to_ask_for(tmp_path):
    driver = FakeDriver(tmp_path, [h100(), h100()],
                        calls={"nvmlGpmSampleGet": error(NO_PERMISSION)})
    with Worker(driver.env) as worker:
        worker.until(lambda reply: worker.events("counters"))
    event, = worker.events("counters")
    assert event["code"] == 0 and "denies" in event["message"] and "admin" in event["message"]
    assert "counters" not in worker.declared[0]


def test_gpm_that_fails_in_mid_run_is_withdrawn_and_comes_back(tmp_path):
    driver = FakeDriver(tmp_path, [h100(**TRAINING)])
    with Worker(driver.env) as worker:
        worker.until(has("sm_active_pct"))
        driver.fault("nvmlGpmSampleGet", error(UNKNOWN))
        card = worker.until(lambda reply: "sm_active_pct" not in reply.gpus[0]).gpus[0]
        assert card["util_pct"] == 98 and not set(ACTIVITY) & set(card)
        driver.fault("nvmlGpmSampleGet", None)
        assert worker.until(has("sm_active_pct")).gpus[0]["sm_active_pct"] == 86.4
    assert [event["code"] for event in worker.events("counters")] == [1]


def test_no_counters_touches_neither_gpm_nor_dcgm(tmp_path):
    driver = FakeDriver(tmp_path, [h100(), a100()], dcgm=True, log=True)
    with Worker(driver.env, "--no-counters") as worker:
        reply = worker.until(has("pcie_rx_bytes_per_s", gpu=1))
    assert not [call for call in driver.calls() if call.startswith(("dcgm", "nvmlGpm"))]
    assert reply.gpus[0]["pcie_tx_bytes_per_s"] == 512 * 1024
    assert "--no-counters" in worker.reason(0, "sm_active_pct")


def test_mig_board_has_the_power_and_instances_have_the_rest(tmp_path):
    driver = FakeDriver(tmp_path, [a100(), h100(power_w=300, mig=[
        instance(sm_active_pct=30, processes=[process(11, 2 * GIB, 50)]), None,
        instance(sm_active_pct=70)])])
    with Worker(driver.env) as worker:
        reply = worker.until(has("sm_active_pct", gpu=3))
    assert [(gpu["index"], gpu.get("parent"), gpu.get("mig"), gpu["uuid"])
            for gpu in worker.declared.values()] == [
        (0, None, None, driver.uuid(0)), (1, None, None, driver.uuid(1)),
        (1, 1, 0, driver.uuid((1, 0))), (1, 1, 2, driver.uuid((1, 2)))]
    board, first, second = reply.gpus[1], reply.gpus[2], reply.gpus[3]
    assert board["power_w"] == 300 and not {"util_pct", "mem_used_bytes", *ACTIVITY} & set(board)
    assert not {"power_w", "energy_j", "temp_c", "util_pct"} & set(first)
    assert (first["sm_active_pct"], second["sm_active_pct"]) == (30, 70)
    assert (first["mem_used_bytes"], second["mem_used_bytes"]) == (2 * GIB, 0)
    assert reply.processes == {(2, 11): {"memory_bytes": 2 * GIB}}
    assert "MIG" in worker.reason(2, "sm_util_pct", "gpu_process")


def test_mig_instance_made_in_an_old_one_s_slot_is_a_new_gpu(tmp_path):
    driver = FakeDriver(tmp_path, [h100(mig=[instance(sm_active_pct=30)])])
    with Worker(driver.env) as worker:
        worker.until(has("sm_active_pct", gpu=1))
        driver.set(0, mig=[instance(uuid="MIG-new", sm_active_pct=70)])
        reply = worker.until(has("sm_active_pct", gpu=2))
    assert set(reply.gpus) == {0, 2} and reply.gpus[2]["sm_active_pct"] == 70
    assert worker.declared[2]["uuid"] == "MIG-new"


def test_xids_name_their_board_or_instance(tmp_path):
    driver = FakeDriver(tmp_path, [h100(), h100(mig=[instance(), instance()])])
    with Worker(driver.env) as worker:
        worker.tick()
        for gpu, code in (0, 48), (0, ALL_ONES), (1, 79), ((1, 1), 13):
            driver.xid(gpu, code)
        worker.tick()
    assert [(event["gpu"], event["code"]) for event in worker.events("xid")] == [
        (0, 48), (1, 79), (3, 13)]


@pytest.mark.parametrize("wanted, uuids", [
    ("1", ["GPU-ab12"]), ("1,0,1", ["GPU-aa11", "GPU-ab12"]), ("gpu-AB", ["GPU-ab12"]),
    ("2", ["GPU-cc33", "MIG-d1", "MIG-d2"]), ("MIG-d2, 0", ["GPU-aa11", "GPU-cc33", "MIG-d2"])])
def test_only_the_gpus_asked_for_are_read(tmp_path, wanted, uuids):
    driver = FakeDriver(tmp_path, [h100(uuid="GPU-aa11"), h100(uuid="GPU-ab12"), h100(
        uuid="GPU-cc33", mig=[instance(uuid="MIG-d1"), instance(uuid="MIG-d2")])], log=True)
    with Worker(driver.env, "--gpus", wanted) as worker:
        replies = [worker.tick() for _ in range(3)]
    assert [worker.declared[gpu]["uuid"] for gpu in replies[-1].gpus] == uuids
    for gpu in worker.declared.values():
        assert "mig" not in gpu or worker.declared[gpu["parent"]]["uuid"] == "GPU-cc33"
    boards = sum(uuid.startswith("GPU") for uuid in uuids)
    assert driver.calls().count("nvmlDeviceGetPowerUsage") == 3 * boards
    assert worker.all_events == []


def test_entries_that_name_no_single_gpu_are_named_in_warnings(tmp_path):
    driver = FakeDriver(tmp_path, [h100(uuid="GPU-aa11"), h100(uuid="GPU-ab12")])
    with Worker(driver.env, "--gpus", "GPU-a,7,1,4294967296") as worker:
        assert len(worker.tick().gpus) == 1
    assert [event["message"].split("'")[1] for event in worker.events("warning")] == [
        "GPU-a", "7", "4294967296"]
    with Worker(driver.env, "--gpus", "7") as worker:
        worker.read()
    assert [(event["kind"], event.get("code")) for event in worker.all_events] == [
        ("warning", None), ("no_gpu", 1)]


def test_real_process_is_on_the_gpu_until_it_exits(tmp_path):
    driver = FakeDriver(tmp_path, [h100(), h100()])
    with Worker(driver.env) as worker, subprocess.Popen(
            [*driver.on_gpu(1, memory_bytes=3 * GIB, sm_util_pct=64, mem_util_pct=9), "cat"],
            stdin=subprocess.PIPE) as job:
        assert worker.until(lambda reply: reply.processes).processes == {
            (1, job.pid): {"memory_bytes": 3 * GIB, "sm_util_pct": 64, "mem_util_pct": 9}}
        job.stdin.close()
        worker.until(lambda reply: not reply.processes)


def test_graphics_and_mps_processes_are_listed_once_and_on_every_tick(tmp_path):
    driver = FakeDriver(tmp_path, [h100(), h100(), h100(processes=[
        process(13, GIB, type="mps"), process(12, 2 * GIB, type="compute graphics"),
        process(11, 3 * GIB, type="graphics")])])
    with Worker(driver.env) as worker:
        for _ in range(3):
            assert {pid: user["memory_bytes"] for (_, pid), user in
                    worker.tick().processes.items()} == {11: 3 * GIB, 12: 2 * GIB, 13: GIB}


def test_process_without_samples_is_idle_only_where_that_is_known(tmp_path):
    driver = FakeDriver(tmp_path, [
        h100(processes=[process(11), process(12, sm_util_pct=80)]),
        h100(processes=[process(11)]),
        h100(processes=[process(11)], util_pct=95),
        h100(processes=[process(11)], calls={"nvmlDeviceGetProcessUtilization": error(3)}),
        h100(processes=[process(11, sm_util_pct=80, sampled_as=7011)]),
        h100(processes=[process(11, type="compute mps"), process(12, sm_util_pct=80)])])
    with Worker(driver.env) as worker:
        users = worker.tick().processes
    assert [users[gpu, 11].get("sm_util_pct") for gpu in range(6)] == [0, 0] + [None] * 4
    assert "does not say" in worker.reason(2, "sm_util_pct", "gpu_process")


def test_process_share_stands_between_samples_but_not_for_ever(tmp_path):
    driver = FakeDriver(tmp_path, [h100(util_pct=80, sample_period_s=0.3,
                                        processes=[process(11, sm_util_pct=80)])])
    with Worker(driver.env) as worker:
        assert [worker.tick().processes[0, 11]["sm_util_pct"] for _ in range(5)] == [80] * 5
        driver.set(0, processes=[process(11)])
        worker.until(lambda reply: "sm_util_pct" not in reply.processes[0, 11])


def test_accounting_gives_the_exact_peak_also_of_a_last_spike(tmp_path):
    driver = FakeDriver(tmp_path, [
        h100(accounting=True, processes=[process(11, GIB, peak_memory_bytes=5 * GIB), process(12)]),
        h100(processes=[process(13)])])
    with Worker(driver.env) as worker:
        users = worker.tick().processes
        assert users[0, 11]["peak_memory_bytes"] == 5 * GIB
        assert "peak_memory_bytes" not in users[1, 13]
        driver.set(1, processes=[])
        driver.set(0, processes=[process(11, peak_memory_bytes=9 * GIB, ended=True),
                                 process(12, ended=True)])
        assert worker.tick().processes == {(0, 11): {"peak_memory_bytes": 9 * GIB}}
        assert worker.tick().processes == {}


@pytest.mark.parametrize("accounting", [False, True])
def test_eight_gpus_take_at_most_100_calls_a_tick_and_none_blocks(tmp_path, accounting):
    driver = FakeDriver(tmp_path, [
        h100(**TRAINING, accounting=accounting, processes=[process(11 + i, sm_util_pct=90)])
        for i in range(8)], log=True)
    ticks = 8  # one whole rotation of the slow readings
    with Worker(driver.env) as worker:
        worker.tick()
        before = len(driver.log())
        for _ in range(ticks):
            time.sleep(0.11)  # so that GPM is read every time
            worker.tick()
    calls = Counter(name for _, _, name in driver.log()[before:])
    assert calls["nvmlGpmMetricsGet"] == calls["nvmlDeviceGetProcessUtilization"] == 8 * ticks
    assert calls["nvmlDeviceGetEnforcedPowerLimit"] == 8
    assert calls["blocked"] == 0
    assert sum(calls.values()) <= 100 * ticks, json.dumps(calls)


def test_blocking_pcie_read_is_rare_off_the_tick_and_withdrawn_when_it_hangs(tmp_path):
    driver = FakeDriver(tmp_path, [geforce(pcie_rx_bytes_per_s=300 * MIB)], log=True)
    with Worker(driver.env) as worker:
        assert worker.until(has("pcie_rx_bytes_per_s")).gpus[0]["pcie_rx_bytes_per_s"] == 300 * MIB
        driver.fault("nvmlDeviceGetPcieThroughput", HANG)
        reply = worker.until(lambda reply: "pcie_rx_bytes_per_s" not in reply.gpus[0])
    assert reply.gpus[0]["power_w"] == 23
    log = driver.log()
    ticking = {thread for thread, _, name in log if name == "nvmlDeviceGetPowerUsage"}
    blocking = [(thread, at) for thread, at, name in log if name == "nvmlDeviceGetPcieThroughput"]
    assert not ticking & {thread for thread, _ in blocking}
    assert blocking[2][1] - blocking[1][1] >= 5


def test_waiting_requests_count_as_one(tmp_path):
    driver = FakeDriver(tmp_path, [h100()], calls={"nvmlInit_v2": HANG}, log=True)
    with Worker(driver.env) as worker:
        worker.socket.sendall(b"???")
        driver.fault("nvmlInit_v2", None)
        worker.read()
        worker.socket.shutdown(1)
        assert worker.lines.read() == ""


def test_worker_holds_nothing_of_its_parent_s(tmp_path):
    driver = FakeDriver(tmp_path, [h100()], calls={"nvml*": {"print": "not a record"}})
    reading, writing = os.pipe()
    with Worker(driver.env, pass_fds=[writing]) as worker, open(reading) as pipe:
        os.close(writing)
        assert pipe.read() == ""
        assert worker.tick().gpus[0]["power_w"] == 70
        assert os.readlink(f"/proc/{worker.process.pid}/cwd") == "/"
        with open(f"/proc/{worker.process.pid}/limits") as limits:
            assert ["Max", "core", "file", "size", "0", "0", "bytes"] in map(str.split, limits)


@pytest.mark.parametrize("call", ["nvmlInit_v2", "nvmlDeviceGetPowerUsage"])
@pytest.mark.parametrize("by_signal", [False, True])
def test_worker_ends_when_told_even_if_the_driver_hangs(tmp_path, call, by_signal):
    driver = FakeDriver(tmp_path, [h100()], calls={call: HANG}, log=True)
    with Worker(driver.env) as worker:
        worker.ask()
        wait_for(lambda: call in driver.calls(), "the call that hangs")
        if by_signal:
            worker.process.send_signal(signal.SIGTERM)
            worker.process.wait(30)
        assert worker.close() == 0
