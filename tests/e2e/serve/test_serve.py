"""What `jobmeter serve` puts on its page, against the fake driver."""
import os
import pwd
import subprocess
import sys
from pathlib import Path

import psutil
from fake_gpu import (DRIVER_NOT_LOADED, HANG, NOT_SUPPORTED, TRAINING, FakeDriver, a100,
                      delay, error, geforce, h100, instance, process)
from pytest import approx
from serving import Server, in_job, new_job_id
from support import GIB, MIB, preloading, wait_for

USER = pwd.getpwuid(os.getuid()).pw_name
STALLS = preloading("stalls")
# Between two lines of input, runs 30 children of 20 ms each, and prints the CPU time of it all.
BRIEF_CHILDREN = """
import os, sys, time
print(flush=True)
sys.stdin.readline()
before = sum(os.times()[:4])
for _ in range(30):
    if os.fork() == 0:
        while time.process_time() < 0.02:
            pass
        os._exit(0)
    os.wait()
print(sum(os.times()[:4]) - before, flush=True)
sys.stdin.readline()
"""


def test_gpus_are_served_in_base_units(tmp_path):
    driver = FakeDriver(tmp_path, [h100(**TRAINING, clock_reasons=0x24, thermal_violation_s=1.5,
                                        energy_j=123456.789, ecc_double_bit_errors=2)])
    with Server(env=driver.env) as server:
        page = server.await_value("source_up", 1, source="gpm")
    labels = {"uuid": driver.uuid(0), "gpu": "0"}
    expected = {
        "util_ratio": 0.98, "tensor_active_ratio": 0.452, "mem_used_bytes": 60 * GIB,
        "mem_total_bytes": 81559 * MIB, "power_watts": 560, "temp_celsius": 64,
        "sm_clock_hertz": 1980e6, "pcie_rx_bytes_per_second": 900 * MIB, "up": 1,
        "energy_joules_total": 123456.789, "thermal_violation_seconds_total": 1.5,
        "ecc_double_bit_errors_total": 2, "xid_errors_total": 0}
    for name, value in expected.items():
        assert page.find(f"gpu_{name}") == [(labels, value)], name
    assert page.find("gpu_info") == [({**labels, "name": "NVIDIA H100 80GB HBM3",
                                       "driver": "580.105.08", "counters": "gpm"}, 1)]
    assert {labels["reason"] for labels, held in page.find("gpu_clock_reasons") if held} == {
        "power_cap", "software_thermal"}


def test_the_node_is_served(tmp_path):
    with Server(env=FakeDriver(tmp_path, [h100()]).env) as server:
        page = server.await_page(lambda page: page.value("monitor_memory_bytes"))
    assert page.value("node_mem_total_bytes") == psutil.virtual_memory().total
    assert 0 < page.value("node_cpu_time_seconds_total") < sum(psutil.cpu_times())
    assert page.value("source_up", source="proc") == page.value("source_up", source="sampler") == 1


def test_what_a_gpu_lacks_is_absent(tmp_path):
    no_events = {"nvmlDeviceRegisterEvents": error(NOT_SUPPORTED)}
    driver = FakeDriver(tmp_path, [geforce(calls=no_events), h100(mig=[instance(), instance()])])
    with Server(env=driver.env) as server:
        page = server.await_page(lambda page: page.find("gpu_sm_active_ratio", gpu="1.1"))
        driver.set(1, mig=[instance()])
        server.await_page(lambda page: page.find("gpu_up") and 'gpu="1.1"' not in page.text)

    def gpus_with(name):
        return [labels["gpu"] for labels, _ in page.find(name)]
    assert gpus_with("gpu_up") == ["0", "1", "1.0", "1.1"]
    assert gpus_with("gpu_xid_errors_total") == ["1", "1.0", "1.1"]
    assert gpus_with("gpu_power_watts") == ["0", "1"]
    assert gpus_with("gpu_ecc_double_bit_errors_total") == ["1"]
    assert not page.find("gpu_last_xid") and not page.find("source_up", source="dcgm")


def test_xid_errors_are_counted(tmp_path):
    driver = FakeDriver(tmp_path, [h100(), h100()])
    with Server(env=driver.env) as server:
        server.await_value("gpu_up", 1, gpu="1")
        driver.xid(1, 13)
        driver.xid(1, 79)
        page = server.await_value("gpu_xid_errors_total", 2, gpu="1")
    assert [(labels["gpu"], code) for labels, code in page.find("gpu_last_xid")] == [("1", 79)]
    assert page.value("gpu_xid_errors_total", gpu="0") == 0


def test_a_hung_driver_withdraws_the_gpus_and_nothing_else(tmp_path):
    driver = FakeDriver(tmp_path, [h100(processes=[process(os.getpid())])], log=True)
    with Server(env=driver.env) as server:
        server.await_value("job_gpu_processes", 1)
        driver.fault("nvml*", HANG)
        page = server.await_value("source_up", 0, source="nvml")
        assert page.value("gpu_up") == page.value("source_up", source="gpm") == 0
        assert not page.find("gpu_power_watts") and not page.find("job_gpu_processes")
        assert page.value("node_mem_total_bytes")
        driver.fault("nvml*", None)
        server.await_value("gpu_power_watts", 70)
    assert "does not answer" in server.log.read_text()


def test_a_reply_that_misses_its_tick_leaves_no_hole(tmp_path):
    driver = FakeDriver(tmp_path, [h100()], calls={"nvmlDeviceGetPowerUsage": delay(0.15),
                                                   "nvmlDeviceGetUtilizationRates": delay(0.15)})
    with Server(env=driver.env) as server:
        energies = {server.await_value("gpu_up", 1).value("gpu_energy_joules_total")}
        wait_for(lambda: energies.add(server.scrape().value("gpu_energy_joules_total"))
                 or len(energies) > 3, "several replies")
    assert None not in energies


def test_a_lost_gpu_is_down_beside_one_that_works(tmp_path):
    driver = FakeDriver(tmp_path, [h100(), h100()])
    with Server(env=driver.env) as server:
        server.await_value("gpu_up", 1, gpu="1")
        driver.set(1, lost=True)
        page = server.await_page(lambda page: page.value("gpu_up", gpu="1") == 0)
    assert [labels["gpu"] for labels, _ in page.find("gpu_temp_celsius")] == ["0"]
    assert page.value("source_up", source="nvml") == 1


def test_dcgm_is_a_source_of_its_own(tmp_path):
    driver = FakeDriver(tmp_path, [a100(sm_active_pct=50)], dcgm=True)
    with Server(env=driver.env) as server:
        assert server.await_value("source_up", 1, source="dcgm").value("gpu_sm_active_ratio") == 0.5
        driver.fault("dcgm*", HANG)
        page = server.await_value("source_up", 0, source="dcgm")
    assert page.value("gpu_up") == 1 and not page.find("gpu_sm_active_ratio")


def test_a_driver_that_loads_late_is_found(tmp_path):
    driver = FakeDriver(tmp_path, [h100()], calls={"nvml*": error(DRIVER_NOT_LOADED)}, log=True)
    with Server(env=driver.env) as server:
        wait_for(lambda: len({thread for thread, _, _ in driver.log()}) >= 2, "a second try")
        assert server.scrape().value("source_up", source="nvml") == 0
        driver.fault("nvml*", None)
        server.await_value("gpu_up", 1)
    messages = server.log.read_text().splitlines()
    assert len(messages) == len(set(messages)) == 3


def test_scrapes_never_reach_the_driver(tmp_path):
    driver = FakeDriver(tmp_path, [h100()], log=True)
    with Server("-i", "3600", env=driver.env) as server:
        for _ in range(50):
            server.scrape()
        assert driver.calls().count("nvmlDeviceGetUtilizationRates") <= 2  # the first two ticks


def test_processes_are_added_up_by_job_and_user_and_never_named(tmp_path):
    driver = FakeDriver(tmp_path, [h100(processes=[process(1 << 22, 5 * GIB)]), h100()])
    job = new_job_id()
    with in_job(job) as first, in_job(job) as second, in_job(None) as loose, \
            in_job("not an id") as odd, Server(env=driver.env) as server:
        driver.place(first.pid, 0, memory_bytes=GIB, sm_util_pct=30)
        driver.place(second.pid, 0, memory_bytes=2 * GIB, sm_util_pct=45)
        driver.place(loose.pid, 1, memory_bytes=3 * GIB)
        driver.place(odd.pid, 1, memory_bytes=None)
        server.await_value("job_gpu_processes", 2, gpu="1")
        page = server.await_value("job_gpu_sm_util_ratio", 0.75, slurm_job=job)
    assert page.find("job_gpu_memory_bytes", slurm_job=job) == [
        ({"uuid": driver.uuid(0), "gpu": "0", "slurm_job": job, "user": USER}, 3 * GIB)]
    assert page.value("job_gpu_memory_bytes", gpu="0", user=None, slurm_job=None) == 5 * GIB
    assert page.value("job_gpu_processes", gpu="1", user=USER, slurm_job=None) == 2
    assert page.value("job_gpu_memory_bytes", gpu="1") is None
    assert {key for _, labels, _ in page.series for key in labels} <= {
        "uuid", "gpu", "slurm_job", "user", "source", "reason", "version", "name", "driver",
        "counters", "cpu_source", "memory_source", "account", "partition"}
    assert "not an id" not in page.text


def test_a_jobs_cpu_time_counts_ended_processes_and_goes_with_the_job():
    job, neighbour = new_job_id(), new_job_id()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with in_job(job, sys.executable, "-c", BRIEF_CHILDREN, **pipes) as task, in_job(neighbour):
        task.stdout.readline()
        with Server("--no-counters") as server:
            server.await_value("job_processes", 1, slurm_job=job, user=USER)
            print(file=task.stdin, flush=True)
            totals = []

            def note_total(page):
                totals.append(page.value("job_cpu_time_seconds_total", slurm_job=job))
                return totals[-1]
            server.await_page(lambda page: note_total(page) > 0.55)
            truth = float(task.stdout.readline())
            page = server.await_page(lambda page: note_total(page) == approx(truth, rel=0.05))
            assert totals == sorted(totals)
            assert page.value("job_cpu_time_seconds_total", slurm_job=neighbour) < 0.05
            assert page.value("job_info", slurm_job=job, cpu_source="proc") == 1
            task.communicate()
            server.await_page(lambda page: f'slurm_job="{job}"' not in page.text
                              and page.find("job_memory_bytes", slurm_job=neighbour))


def test_a_hung_directory_service_stalls_nothing():
    job = new_job_id()
    Path("stall-getpwuid_r").touch()
    with in_job(job), Server(env=STALLS) as server, Server(env=STALLS) as stopped_meanwhile:
        server.await_value("job_processes", 1, slurm_job=job, user=str(os.getuid()))
        stopped_meanwhile.process.terminate()
        stopped_meanwhile.process.wait(timeout=30)
        Path("stall-getpwuid_r").unlink()
        server.await_value("job_processes", 1, slurm_job=job, user=USER)


def test_a_stalled_sampler_withdraws_every_reading(tmp_path):
    with Server(env={**FakeDriver(tmp_path, [h100()]).env, **STALLS}) as server:
        server.await_value("gpu_up", 1)
        Path("stall-fdopendir").touch()
        page = server.await_value("source_up", 0, source="sampler")
        assert [name for name, _, _ in page.series] == ["build_info", "source_up"]
        Path("stall-fdopendir").unlink()
        server.await_value("gpu_up", 1)
