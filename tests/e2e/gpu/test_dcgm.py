"""Activity counters through DCGM, against the fake library and engine alone."""
import ctypes.util
import signal

import pytest

from fake_gpu import ACTIVITY, HANG, TRAINING, FakeDriver, a100, error, h100, instance
from gpu_worker import Worker
from support import MIB, jobmeter, require, wait_for

NOTHING = {"connections": 0, "groups": 0, "field_groups": 0, "watches": 0}
BUSY = {**TRAINING, "power_w": 350, "tensor_imma_pct": 0.2, "tensor_dfma_pct": 0.3,
        "fp64_active_pct": 0.4, "nvlink_tx_bytes_per_s": 5 * MIB, "nvlink_rx_bytes_per_s": 6 * MIB}
# Before Hopper, counting these would take turns with SM and tensor activity.
OTHER_SUBGROUPS = {"fp16_active_pct", "fp64_active_pct"}


def counting(reply):
    return "sm_active_pct" in reply.gpus[0]


def not_counting(reply):
    assert reply.gpus[0]["power_w"] == 350
    return not set(ACTIVITY) & set(reply.gpus[0])


def dcgm_calls(driver):
    return [call for call in driver.calls() if call.startswith("dcgm")]


@pytest.mark.parametrize("libdcgm, major", [((4,), 4), ((3,), 3), ((3,), 4), ((3, 4), 3)])
def test_values_are_joined_by_uuid_and_nothing_is_left(tmp_path, libdcgm, major):
    require(4 in libdcgm or not ctypes.util.find_library("dcgm"), "this machine has a real DCGM")
    driver = FakeDriver(tmp_path, [a100(**BUSY), a100(sm_active_pct=12), h100(sm_active_pct=3)],
                        dcgm={"major": major}, libdcgm=libdcgm)
    with Worker(driver.env) as worker:
        worker.until(lambda reply: all("tensor_dfma_pct" in card for card in reply.gpus.values()))
        reply = worker.tick()
        assert driver.dcgm_holds() == dict.fromkeys(NOTHING, 1)
    assert {name: reply.gpus[0].get(name) for name in BUSY} == {
        **BUSY, **dict.fromkeys(OTHER_SUBGROUPS)}
    assert "together with SM" in worker.reason(0, "fp16_active_pct")
    assert [reply.gpus[gpu]["sm_active_pct"] for gpu in (1, 2)] == [12, 3]
    assert [gpu["counters"] for gpu in worker.declared.values()] == ["dcgm", "dcgm", "gpm"]
    assert worker.all_events == []
    assert driver.dcgm_holds() == NOTHING


@pytest.mark.parametrize("hung", [None, HANG], ids=["idle", "nvml_hung"])
def test_sigterm_leaves_nothing(tmp_path, hung):
    driver = FakeDriver(tmp_path, [a100()], dcgm=True)
    with Worker(driver.env) as worker:
        worker.until(counting)
        driver.fault("nvml*", hung)
        worker.ask()
        worker.process.send_signal(signal.SIGTERM)
        assert worker.process.wait(30) == 0
    assert driver.dcgm_holds() == NOTHING


def test_cards_with_gpm_never_load_dcgm(tmp_path):
    driver = FakeDriver(tmp_path, [h100()], dcgm=True, log=True)
    with Worker(driver.env) as worker:
        worker.until(counting)
    assert dcgm_calls(driver) == []


def test_dcgm_stands_in_where_gpm_is_denied(tmp_path):
    driver = FakeDriver(tmp_path, [h100(**BUSY)], dcgm=True, calls={"nvmlGpmSampleGet": error(4)})
    with Worker(driver.env) as worker:
        assert worker.until(counting).gpus[0]["sm_active_pct"] == 86.4
    assert worker.declared[0]["counters"] == "dcgm" and worker.all_events == []


def test_off_leaves_dcgm_alone(tmp_path):
    driver = FakeDriver(tmp_path, [a100()], dcgm=True, log=True)
    with Worker(driver.env, "--dcgm", "off") as worker:
        worker.tick()
    assert dcgm_calls(driver) == [] and "--dcgm off" in worker.reason(0, "sm_active_pct")


@pytest.mark.parametrize("argument, engine", [
    ("engine.invalid:5556", {"address": "engine.invalid:5556"}), ("embedded", None),
    ("/fake/socket", {"address": "/fake/socket"}),
    ("unix:///fake/socket", {"address": "/fake/socket"})])
def test_address_names_the_engine(tmp_path, argument, engine):
    driver = FakeDriver(tmp_path, [a100()], dcgm=engine)
    with Worker(driver.env, "--dcgm", argument) as worker:
        worker.until(counting)
    assert driver.dcgm_holds() == NOTHING


@pytest.mark.parametrize("engine, lost", [
    ({"lacks": [1013, 1014, 1015]}, {"tensor_imma_pct", "tensor_hmma_pct", "tensor_dfma_pct"}),
    ({"lacks": [1002]}, {"sm_active_pct"}),
    ({"most_fields": 3},
     set(ACTIVITY) - {"sm_active_pct", "tensor_active_pct", "dram_active_pct"})])
def test_field_that_cannot_be_watched_loses_no_other(tmp_path, engine, lost):
    driver = FakeDriver(tmp_path, [a100(**BUSY)], dcgm=engine)
    with Worker(driver.env) as worker:
        card = worker.until(lambda reply: all(metric in reply.gpus[0] or worker.reason(0, metric)
                                              for metric in ACTIVITY)).gpus[0]
    assert set(ACTIVITY) - set(card) == lost | OTHER_SUBGROUPS
    assert driver.dcgm_holds() == NOTHING


def test_blank_markers_and_nonsense_are_missing(tmp_path):
    bad = {"fp64_active_pct": None, "nvlink_tx_bytes_per_s": None, "dram_active_pct": 170,
           "fp16_active_pct": "nan", "nvlink_rx_bytes_per_s": -5000}
    with Worker(FakeDriver(tmp_path, [a100(**bad)], dcgm=True).env) as worker:
        worker.until(lambda reply: "tensor_dfma_pct" in reply.gpus[0])
        card = worker.tick().gpus[0]
    assert not set(bad) & set(card) and all(worker.reason(0, metric) for metric in bad)


def test_mixed_models_and_mig_instances_are_all_counted(tmp_path):
    driver = FakeDriver(tmp_path, [
        a100(sm_active_pct=10), a100(name="Tesla T4", sm_active_pct=20), a100(),
        a100(mig=[instance(sm_active_pct=30), None, instance(sm_active_pct=40)])],
        dcgm={"hides": 2})
    with Worker(driver.env) as worker:
        worker.until(lambda reply: "sm_active_pct" in reply.gpus[5])
        reply = worker.tick()
    assert [card.get("sm_active_pct") for card in reply.gpus.values()] == [
        10, 20, None, None, 30, 40]
    assert "does not know this GPU" in worker.reason(2, "sm_active_pct")
    assert driver.dcgm_holds() == NOTHING


@pytest.mark.parametrize("engine, libdcgm, words", [
    (True, (), "install DCGM"), (None, (4,), "start nv-hostengine"),
    ({"major": 3}, (4,), "differ in version"), ({"watch_error": -33}, (4,), "profiling module"),
    ({"watch_error": -29}, (4,), "as root"), ({"watch_error": -36}, (4,), "cannot profile"),
    ({"watch_error": -37}, (4,), "another profiler")])
def test_absent_counters_say_what_to_ask_for_and_pcie_still_comes(tmp_path, engine, libdcgm, words):
    require(not ctypes.util.find_library("dcgm"), "this machine has a real DCGM")
    driver = FakeDriver(tmp_path, [a100(**BUSY), a100()], dcgm=engine, libdcgm=libdcgm)
    with Worker(driver.env) as worker:
        assert not_counting(worker.until(lambda reply: "pcie_rx_bytes_per_s" in reply.gpus[0]))
    event, = worker.events("counters")
    assert event["code"] == 0 and words in event["message"]
    assert "counters" not in worker.declared[0] and "DCGM" in worker.reason(0, "sm_active_pct")
    assert not libdcgm or not engine or driver.dcgm_holds() == NOTHING


def test_address_that_dcgm_rejects_points_to_the_option(tmp_path):
    driver = FakeDriver(tmp_path, [a100()], dcgm=True, calls={"dcgmConnect_v2": error(-1)})
    with Worker(driver.env, "--dcgm", "engine.invalid:0") as worker:
        worker.until(lambda reply: worker.events("counters"))
    assert "--dcgm" in worker.events("counters")[0]["message"]


def test_doctor_waits_to_name_an_engine_that_hangs_at_once(tmp_path):
    driver = FakeDriver(tmp_path, [a100()], dcgm=True, calls={"dcgmConnect_v2": HANG})
    said = " ".join(jobmeter("doctor", env=driver.env, status=None).stdout.split())
    assert "does not answer; ask the admin to restart nv-hostengine" in said
    assert "power_w" not in said


FAULTS = {
    "hung": lambda driver: driver.fault("dcgm*", HANG),
    "stopped": lambda driver: driver.set_dcgm(None),
    "restarted": lambda driver: driver.set_dcgm({"starts": 1}),
    "frozen": lambda driver: driver.set_dcgm({"frozen_at_us": 1000}),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_fault_in_mid_run_withdraws_the_values_until_it_is_over(tmp_path, fault):
    driver = FakeDriver(tmp_path, [a100(**BUSY)], dcgm=True)
    with Worker(driver.env) as worker:
        worker.until(counting)
        FAULTS[fault](driver)
        worker.until(lambda reply: not_counting(reply) and worker.events("counters"))
        driver.set(0, sm_active_pct=33)
        driver.fault("dcgm*", None)
        driver.set_dcgm({"starts": int(fault == "restarted")})
        worker.until(lambda reply: reply.gpus[0].get("sm_active_pct") == 33)
    assert {event["code"] for event in worker.events("counters")} == {1}
    assert worker.declared[0]["counters"] == "dcgm"
    assert driver.dcgm_holds() == NOTHING


def test_engine_started_late_is_found(tmp_path):
    driver = FakeDriver(tmp_path, [a100()], log=True)
    with Worker(driver.env) as worker:
        wait_for(lambda: "dcgmConnect_v2" in driver.calls(), "a first attempt")
        worker.until(lambda reply: worker.events("counters"))
        driver.set_dcgm({})
        worker.until(counting)
    assert worker.declared[0]["counters"] == "dcgm"
