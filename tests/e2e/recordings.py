"""Writes made-up recordings, from the format's description and with none of the product's code.

Values are in the unit that ends their name; None is a missing one.
"""
import json
import math

from support import GIB

START_UNIX_MS = 1767623538250  # 2026-01-05T15:32:18.250+01:00

PERCENT, MILLI, KIB = 0.1, 0.001, 1024
# Tag: scope, ids, and each column's scale. A reader takes any columns in any order.
ROWS = {
    "u": ("gpu_process", ["gpu", "process"], {
        "sm_util_pct": PERCENT, "mem_util_pct": PERCENT, "memory_bytes": KIB,
        "peak_memory_bytes": KIB}),
    "p": ("process", ["process"], {
        "cpu_time_s": MILLI, "cpu_system_s": MILLI, "rss_bytes": KIB, "peak_rss_bytes": KIB,
        "threads": 1, "major_faults": 1, "read_bytes": 1, "write_bytes": 1}),
    "g": ("gpu", ["gpu"], {
        "util_pct": PERCENT, "mem_util_pct": PERCENT, "power_w": MILLI, "energy_j": MILLI,
        "temp_c": 1, "sm_clock_mhz": 1, "mem_temp_c": 1, "sm_active_pct": PERCENT,
        "sm_occupancy_pct": PERCENT, "tensor_active_pct": PERCENT, "dram_active_pct": PERCENT,
        "fp32_active_pct": PERCENT, "fp64_active_pct": PERCENT, "pcie_tx_bytes_per_s": KIB,
        "pcie_rx_bytes_per_s": KIB, "clock_reasons": 1, "mem_used_bytes": KIB,
        "mem_free_bytes": KIB, "mem_clock_mhz": 1, "power_limit_w": MILLI,
        "power_violation_s": MILLI, "thermal_violation_s": MILLI, "reliability_violation_s": MILLI,
        "board_limit_violation_s": MILLI, "low_utilization_violation_s": MILLI,
        "sync_boost_violation_s": MILLI, "ecc_single_bit_errors": 1, "ecc_double_bit_errors": 1,
        "pcie_replays": 1, "graphics_active_pct": PERCENT}),
    "j": ("job", [], {
        "cpu_time_s": MILLI, "cpu_user_s": MILLI, "cpu_system_s": MILLI,
        "busiest_thread_pct": PERCENT, "monitor_cpu_time_s": MILLI, "memory_bytes": KIB,
        "rss_bytes": KIB, "peak_memory_bytes": KIB, "read_bytes": 1, "write_bytes": 1,
        "disk_read_bytes": 1, "disk_write_bytes": 1, "io_waiting": 1, "threads": 1, "processes": 1,
        "monitor_memory_bytes": KIB, "oom_kills": 1, "tmpfs_bytes": KIB, "cpu_pressure_s": MILLI,
        "cpu_throttled_s": MILLI, "memory_pressure_s": MILLI}),
    "n": ("node", [], {"cpu_time_s": MILLI, "mem_used_bytes": KIB, "mem_total_bytes": KIB,
                       "cpu_energy_j": MILLI, "node_energy_j": MILLI}),
}


class Recording:
    """One node's recording, record by record. Keyword arguments are a record's own fields."""

    def __init__(self, path, **header):
        self.file = open(path, "w")
        rows = {
            tag: {"scope": scope, "ids": ids, "repeats": tag in "gjn",
                  "columns": [{"name": name, "scale": scale} for name, scale in columns.items()]}
            for tag, (scope, ids, columns) in ROWS.items()
        }
        self.record("header", **{
            "format": "jobmeter", "format_version": 1, "origin": "jobmeter 0.1.0", "node": "n1",
            "target": "command", "start_kind": "zoned", "start_unix_ms": START_UNIX_MS,
            "utc_offset_s": 3600, "interval_ms": 1000, "command": ["python", "train.py"],
            **header, "rows": rows})

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.file.close()

    def record(self, record_type, **fields):
        self.file.write(json.dumps({"type": record_type, **fields}) + "\n")

    def gpu(self, number, **fields):
        self.record("gpu", **{
            "id": number, "index": number, "uuid": f"GPU-{number:08d}",
            "name": "NVIDIA H100 80GB HBM3", "counters": "gpm", "compute_capability": 90,
            "memory_bytes": 80 * GIB, "in_job": True, **fields})

    def process(self, number, **fields):
        self.record("process", **{
            "id": number, "pid": 1000 + number, "uid": 1000, "start_ms": 0, "known": True,
            "in_job": True, "name": "python", "command": "python train.py", **fields})

    def event(self, time_s, kind, **fields):
        self.record("event", time_ms=round(time_s * 1000), kind=kind, **fields)

    def end(self, time_s, **fields):
        self.record("end", time_ms=round(time_s * 1000),
                    **(fields or {"reason": "exit", "exit_code": 0}))

    def tick(self, time_s):
        self.file.write(f'["t",{round(time_s * 1000)}]\n')

    def row(self, tag, *ids, **values):
        columns = ROWS[tag][2]
        assert values.keys() <= columns.keys(), values.keys() - columns.keys()
        cells = ["null" if values.get(name) is None else str(round(values[name] / scale))
                 for name, scale in columns.items()]
        self.file.write(f'["{tag}",{",".join([*map(str, ids), *cells])}]\n')


def busy_gpu(time_s, gpu=0):
    """Healthy mixed-precision training."""
    wave = math.sin(time_s / 20 + gpu)
    return {
        "util_pct": 97 + 2 * wave, "mem_util_pct": 45 + 5 * wave, "power_w": 600 + 30 * wave,
        "temp_c": 66 + 2 * wave, "sm_clock_mhz": 1830, "sm_active_pct": 86 + 4 * wave,
        "sm_occupancy_pct": 40, "tensor_active_pct": 45 + 5 * wave, "dram_active_pct": 42,
        "pcie_tx_bytes_per_s": GIB / 8, "pcie_rx_bytes_per_s": GIB, "clock_reasons": 0,
        "mem_used_bytes": 60 * GIB, "mem_free_bytes": 20 * GIB, "mem_clock_mhz": 2619,
        "power_limit_w": 700}


def idle_gpu(time_s, gpu=0):
    """A loaded model with nothing to do."""
    values = busy_gpu(time_s, gpu)
    return {**values, **{name: 0 for name in values if name.endswith(("_pct", "_per_s"))},
            "power_w": 110, "temp_c": 35, "clock_reasons": 1}


def steady_host(time_s):
    """Four busy cores and 16 GiB."""
    return {
        "cpu_time_s": 4 * time_s, "cpu_user_s": 3.5 * time_s, "cpu_system_s": 0.5 * time_s,
        "monitor_cpu_time_s": time_s / 2000, "memory_bytes": 16 * GIB, "rss_bytes": 20 * GIB,
        "peak_memory_bytes": 16 * GIB, "threads": 40, "processes": 5,
        "monitor_memory_bytes": 3 << 20}


def write_node(path, seconds=60, gpus=1, processes=None, interval=1, gpu_at=busy_gpu,
               host_at=steady_host, limits=None, events=(), end=True, **header):
    """A whole recording. Process N runs on GPU N, and energy is counted from gpu_at's power.

    `events` are (time_s, kind, fields). `end` is True for exit 0, None for none, or its fields.
    """
    processes = max(gpus, 1) if processes is None else processes
    energy = [1e6] * gpus
    pending = sorted(events, key=lambda event: event[0])
    with Recording(path, interval_ms=round(interval * 1000), **header) as out:
        out.record("limits", **(limits or {"node_cpus": 64, "millicpus": 16000}))
        out.record("source", scope="job", metric="cpu_time_s", text="cgroup")
        out.record("source", scope="job", metric="peak_memory_bytes", text="pss")
        for gpu in range(gpus):
            out.gpu(gpu, uuid=f"GPU-{header.get('node', 'n1')}-{gpu}")
        for process in range(processes):
            out.process(process)
        for tick in range(round(seconds / interval) + 1):
            now = tick * interval
            out.tick(now)
            out.row("j", **host_at(now))
            out.row("n", cpu_time_s=1e5 + 5 * now, mem_used_bytes=40 * GIB,
                    mem_total_bytes=512 * GIB)
            for process in range(processes if tick % 10 == 0 else 0):
                out.row("p", process, cpu_time_s=4 * now / processes, rss_bytes=2 * GIB, threads=8)
            for gpu in range(gpus):
                values = gpu_at(now, gpu)
                if values is None:
                    continue
                energy[gpu] += (values.get("power_w") or 0) * interval
                out.row("g", gpu, **{"energy_j": energy[gpu], **values})
                if gpu < processes:
                    out.row("u", gpu, gpu, sm_util_pct=values.get("util_pct"),
                            mem_util_pct=values.get("mem_util_pct"),
                            memory_bytes=values.get("mem_used_bytes"))
            while pending and pending[0][0] <= now:
                time_s, kind, fields = pending.pop(0)
                out.event(time_s, kind, **fields)
        if end:
            for process in range(processes):
                out.record("process_end", id=process, time_ms=round(seconds * 1000))
            out.end(seconds, **({} if end is True else end))
    return path


def write_job(folder, nodes=2, job_id="4711", **options):
    """A Slurm job on nodes n1, n2 and so on, each as write_node makes it. Returns the paths."""
    header = {"job_key": f"slurm-{job_id}", "node_count": nodes, "slurm_job_id": job_id,
              "slurm_node_list": f"n[1-{nodes}]"}
    return [write_node(folder / f"jobmeter-{job_id}-n{number}.jsonl",
                       **{**header, "node": f"n{number}", **options})
            for number in range(1, nodes + 1)]


def write_marked(path, seconds, per_s, marks=True, **header):
    """It trains at 500 W and counts samples, and evaluates at 100 W for the last fifth."""
    train_s, joules = seconds * 4 // 5, 0
    with Recording(path, **header) as out:
        out.gpu(0, uuid=f"GPU-{path}")
        for now in range(seconds + 1):
            watts, util_pct = (500, 100) if now <= train_s else (100, 20)
            joules += watts
            out.tick(now)
            out.row("g", 0, energy_j=joules, power_w=watts, util_pct=util_pct,
                    mem_used_bytes=10 * GIB)
            if marks and now:
                name, total = ("train", now) if now <= train_s else ("eval", now - train_s)
                out.record("mark", kind="phase", name=name, total=total, entries=1)
                out.record("mark", kind="count", name="samples", total=now * per_s)
        out.end(seconds)
    return path
