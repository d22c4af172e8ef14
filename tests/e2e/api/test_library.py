"""libjobmeter, through a host program: live against the fake driver, and on recordings."""
import errno
import gzip
import json
import signal
import subprocess
import time
from pathlib import Path

import psutil
import pytest
from fake_gpu import (DRIVER_NOT_LOADED, HANG, NOT_SUPPORTED, VIOLATIONS, FakeDriver, error,
                      geforce, h100, instance, process)
from pytest import approx
from recordings import START_UNIX_MS, Recording, write_node
from support import BUILD, GIB, MIB, environment, report, wait_for

NO_COUNTERS = 1
NO_SUCH_PID = 1 << 22  # pid_max at its highest, which is never handed out
OWN = ["start_unix_s", "end_unix_s", "sampled_s", "energy_j", "sm_util_pct", "mem_util_pct",
       "peak_memory_bytes"]


class Host:
    def __init__(self, env):
        self.process = subprocess.Popen(
            [BUILD / "tests" / "api" / "library_host"], env=environment(env), text=True,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    def ask(self, *words):
        print(*words, file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def do(self, *words):
        reply = self.ask(*words)
        assert reply["result"] >= 0, reply["message"]
        return reply["result"]

    def watch(self, keep_ms=0, keep_samples=0, flags=0, gpus=()):
        self.do("watch", 100, keep_ms, keep_samples, flags, *gpus)

    def usages(self, pid):
        return self.ask("query", pid)["usages"]

    def await_usage(self, pid, condition=lambda usage: usage["sampled_s"]["value"] > 0.4):
        return wait_for(lambda: next(filter(condition, self.usages(pid)), None), f"pid {pid}")

    def await_end(self, pid):
        return self.await_usage(pid, lambda usage: not usage["running"])


@pytest.fixture
def start_host():
    """Every test thereby checks that the library neither prints nor ends its host."""
    hosts = []
    yield lambda env=None: hosts.append(Host(env)) or hosts[-1]
    for host in hosts:
        assert host.process.communicate(timeout=30) == ("", "")
        assert host.process.returncode == 0


@pytest.fixture
def start_on_gpu():
    sleepers = []

    def start(driver, gpu, **settings):
        sleepers.append(subprocess.Popen(["sleep", "300"]))
        driver.place(sleepers[-1].pid, gpu, **settings)
        return sleepers[-1]
    yield start
    for sleeper in sleepers:
        end(sleeper)


def end(sleeper):
    sleeper.kill()
    sleeper.wait()


def figures(usage):
    return {name: figure for name, figure in usage.items() if isinstance(figure, dict)}


def test_a_watch_gives_every_figure_and_still_answers_after_the_end(
        tmp_path, start_host, start_on_gpu):
    means = {"sm_clock_mhz": 1980, "mem_clock_mhz": 2619, "pcie_rx_bytes_per_s": 900 * MIB,
             "pcie_tx_bytes_per_s": 40 * MIB}
    rises = {name: rise for rise, name in enumerate(
        ["pcie_replays", "ecc_single_bit_errors", "ecc_double_bit_errors", *VIOLATIONS], 1)}
    driver = FakeDriver(tmp_path, [h100(power_w=500, util_pct=95, mem_util_pct=55, accounting=True,
                                        **means, **dict.fromkeys(rises, 1000))])
    host = start_host(driver.env)
    host.watch()
    before = time.time()
    job = start_on_gpu(driver, 0, memory_bytes=2 * GIB, peak_memory_bytes=3 * GIB, sm_util_pct=80,
                       mem_util_pct=30)
    running = host.await_usage(job.pid)
    assert running["running"] and not running["end_unix_s"]["present"]
    driver.set(0, **{name: 1000 + rise for name, rise in rises.items()})
    driver.xid(0, 48)
    host.await_usage(job.pid, lambda usage: usage["pcie_replays"]["value"] and usage["xids"])
    end(job)

    usage = host.await_end(job.pid)
    assert (usage["name"], usage["pid"]) == ("sleep", job.pid)
    assert (usage["gpu_uuid"], usage["gpu_index"], usage["mig_index"]) == (driver.uuid(0), 0, -1)
    for name, figure in figures(usage).items():
        assert figure["present"] and not figure["estimate"] and figure["note"] is None, name
        assert figure["of_device"] == (name not in OWN), name
    values = {name: figure["value"] for name, figure in figures(usage).items()}
    start, stop = values.pop("start_unix_s"), values.pop("end_unix_s")
    [(xid_time, xid_code)] = usage["xids"]
    assert before - 0.1 < start < xid_time <= stop < time.time() and xid_code == 48
    assert values.pop("sampled_s") <= stop - start + 0.2
    assert values.pop("energy_j") == approx(500 * (stop - start), rel=0.5)
    assert values == approx({
        "sm_util_pct": 80, "mem_util_pct": 30, "peak_memory_bytes": 3 * GIB, "xid_errors": 1,
        "device_util_pct": 95, "device_mem_util_pct": 55, **means, **rises})
    assert host.usages(job.pid) == [usage]


def test_estimates_and_missing_figures_say_why(tmp_path, start_host, start_on_gpu):
    driver = FakeDriver(tmp_path, [geforce(power_w=200, processes=[process(NO_SUCH_PID, GIB, 60)])],
                        calls={"nvmlEventSetCreate": error(NOT_SUPPORTED)})
    job = start_on_gpu(driver, 0, sm_util_pct=20)
    host = start_host(driver.env)
    host.watch()
    usage = host.await_usage(job.pid)
    assert usage["energy_j"]["estimate"] and "share" in usage["energy_j"]["note"]
    assert usage["peak_memory_bytes"]["estimate"]
    assert usage["ecc_double_bit_errors"] == {
        "value": None, "present": False, "estimate": False, "of_device": True,
        "note": "not supported by this GPU"}
    assert not usage["xid_errors"]["present"] and usage["xid_errors"]["note"]
    [stranger] = host.usages(NO_SUCH_PID)
    assert stranger["name"] is None and stranger["sm_util_pct"]["value"] == approx(60)


def test_a_program_can_watch_itself(tmp_path, start_host):
    driver = FakeDriver(tmp_path, [h100()])
    host = start_host(driver.env)
    driver.place(host.process.pid, 0)
    host.watch()
    assert [usage["name"] for usage in host.usages(host.process.pid)] == ["library_host"]


def test_only_the_chosen_gpus_are_watched(tmp_path, start_host, start_on_gpu):
    driver = FakeDriver(tmp_path, [h100(), h100(), h100(mig=[instance(), instance()])], log=True)
    job = start_on_gpu(driver, 0)
    driver.place(job.pid, 1)
    driver.place(job.pid, (2, 1))
    host = start_host(driver.env)
    host.watch(flags=NO_COUNTERS, gpus=[f"{driver.uuid(1)},2"])
    assert [(usage["gpu_uuid"], usage["gpu_index"], usage["mig_index"])
            for usage in host.usages(job.pid)] == [(driver.uuid(1), 1, -1),
                                                   (driver.uuid((2, 1)), 2, 1)]
    host.await_usage(job.pid)
    assert "nvmlGpmSampleGet" not in driver.calls()


@pytest.mark.parametrize("limit", [{"keep_ms": 1500}, {"keep_samples": 15}])
def test_an_ended_process_is_forgotten_in_time_and_a_running_one_never(
        tmp_path, start_host, start_on_gpu, limit):
    driver = FakeDriver(tmp_path, [h100()])
    brief, lasting = start_on_gpu(driver, 0), start_on_gpu(driver, 0)
    host = start_host(driver.env)
    host.watch(**limit)
    end(brief)
    ended = host.await_end(brief.pid)["end_unix_s"]["value"]
    wait_for(lambda: host.ask("query", brief.pid)["result"] == -errno.ESRCH, "it to be forgotten")
    assert time.time() - ended >= 1.45
    assert host.usages(lasting.pid)[0]["sampled_s"]["value"] >= 1.5


def test_a_watch_that_cannot_start_says_why(tmp_path, start_host):
    unloaded = FakeDriver(tmp_path, [h100()], calls={"nvml*": error(DRIVER_NOT_LOADED)})
    reply = start_host(unloaded.env).ask("watch", 0, 0, 0, 0)
    assert reply["result"] == -errno.ENODEV and "driver" in reply["message"]
    reply = start_host(FakeDriver(tmp_path, [h100()]).env).ask("watch", 0, 0, 0, 0, 7)
    assert reply["result"] == -errno.ENODEV and "7" in reply["message"]


def test_a_hung_driver_holds_up_neither_queries_nor_the_stop(tmp_path, start_host, start_on_gpu):
    driver = FakeDriver(tmp_path, [h100()])
    job = start_on_gpu(driver, 0)
    host = start_host(driver.env)
    host.watch()
    driver.fault("nvml*", HANG)
    wait_for(lambda: "does not answer" in host.ask("query", 1)["message"], "the gap")
    assert host.usages(job.pid)[0]["running"]
    host.do("close")


def test_the_host_keeps_its_children_signals_and_descriptors(tmp_path, start_host, start_on_gpu):
    driver = FakeDriver(tmp_path, [h100()])
    job = start_on_gpu(driver, 0)
    host = start_host(driver.env)
    host.do("zombie")
    seen = psutil.Process(host.process.pid)

    def signal_handling():
        """glibc keeps the signals between 31 and SIGRTMIN for its threads."""
        status = dict(line.split(":", 1) for line in open(f"/proc/{seen.pid}/status"))
        return [(key, number) for key in ("SigCgt", "SigIgn", "SigBlk")
                for number in signal.valid_signals() if int(status[key], 16) >> number - 1 & 1]

    before = signal_handling(), seen.num_fds(), seen.num_threads()
    host.watch()
    host.await_usage(job.pid)
    assert signal_handling() == before[0]
    assert seen.num_fds() < before[1] + 16
    assert host.ask("query-in-fork", job.pid)["result"] == -errno.ECHILD
    sampled = host.usages(job.pid)[0]["sampled_s"]["value"]
    host.await_usage(job.pid, lambda usage: usage["sampled_s"]["value"] > sampled + 0.2)
    host.do("close")
    wait_for(lambda: (signal_handling(), seen.num_fds(), seen.num_threads()) == before, "the stop")
    assert host.do("reap") == 7


def test_a_watch_goes_on_when_the_host_reaps_its_worker(tmp_path, start_host, start_on_gpu):
    driver = FakeDriver(tmp_path, [h100()])
    host = start_host(driver.env)
    host.do("watch", 500, 0, 0, 0)
    [worker] = psutil.Process(host.process.pid).children()
    worker.kill()
    wait_for(lambda: host.ask("reap") and not worker.is_running(), "the worker to go")
    assert host.await_usage(start_on_gpu(driver, 0).pid)["running"]


def test_a_recording_gives_what_the_report_gives(tmp_path, start_host):
    path = write_node(tmp_path / "job.jsonl", events=[(30, "xid", {"gpu": 0, "code": 79})])
    Path("job.gz").write_bytes(gzip.compress(path.read_bytes()))
    host = start_host()
    host.do("open", "job.gz")
    [usage] = host.usages(1000)
    [expected] = report("--pid", 1000, path)["processes"][0]["gpus"]
    assert not usage["running"] and usage["xids"] == [[START_UNIX_MS / 1000 + 30, 79]]
    assert usage["end_unix_s"]["value"] - START_UNIX_MS / 1000 == approx(expected["end_s"])
    for name in ("energy_j", "sm_util_pct", "mem_util_pct", "peak_memory_bytes"):
        assert usage[name]["value"] == approx(expected[name], abs=1e-3), name
    del expected["device"]["xid_errors"]
    for name, value in expected["device"].items():
        assert usage.get(f"device_{name}", usage.get(name))["value"] == approx(value, abs=1e-3)
    assert host.ask("query", 999)["result"] == -errno.ESRCH


def write_brief_processes(path, count, pid=lambda number: 1000 + number, xids=0):
    """One after another, for a tick each."""
    with Recording(path) as out:
        out.gpu(0)
        out.gpu(1)
        for number in range(count + 1):
            out.tick(number)
            out.row("g", 0, power_w=100)
            if number > 0:
                out.record("process_end", id=number - 1, time_ms=number * 1000)
            if number < count:
                out.process(number, pid=pid(number), start_ms=number * 1000)
                out.row("u", 0, number, memory_bytes=(number + 1) * MIB)
            for _ in range(xids):
                out.event(number, "xid", gpu=1, code=13)
            if xids and number == count - 1:
                out.event(number, "xid", gpu=0, code=31)


def test_the_latest_ten_thousand_processes_are_kept(start_host):
    write_brief_processes("many.jsonl", 10_005)
    host = start_host()
    host.do("open", "many.jsonl")
    for number in (5, 5000, 10_004):
        assert host.usages(1000 + number)[0]["peak_memory_bytes"]["value"] == (number + 1) * MIB
    assert "before the last 10000" in host.ask("query", 1004)["message"]


def test_a_reused_pid_has_a_usage_for_each_process(start_host):
    write_brief_processes("reused.jsonl", 3, pid=lambda _: 77)
    host = start_host()
    host.do("open", "reused.jsonl")
    assert [usage["peak_memory_bytes"]["value"] / MIB for usage in host.usages(77)] == [1, 2, 3]


@pytest.mark.parametrize("each_tick, whole", [(10, True), (300, False)])
def test_a_flood_of_xids_elsewhere_hides_none_silently(start_host, each_tick, whole):
    write_brief_processes("flood.jsonl", 100, xids=each_tick)
    host = start_host()
    host.do("open", "flood.jsonl")
    [usage] = host.usages(1099)
    assert [code for _, code in usage["xids"]] == [31] * whole
    assert usage["xid_errors"]["estimate"] == (not whole)


def test_a_file_that_cannot_be_read_is_named(start_host):
    Path("notes.txt").write_text("Dear diary\n")
    Path("smi.csv").write_text("index, utilization.gpu [%]\n" + "0, 50 %\n" * 3)
    host = start_host()
    assert "has no processes" in host.ask("open", "smi.csv")["message"]
    for path, code in (("absent", errno.ENOENT), ("notes.txt", errno.EBADMSG)):
        reply = host.ask("open", path)
        assert reply["result"] == -code and reply["message"].startswith(path)
