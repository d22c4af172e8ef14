"""What nvidia-smi says, under the names and in the units of jobmeter's metrics."""
import contextlib
import os
import shutil
import subprocess
import threading
import time
from collections import namedtuple

from .programs import CannotRun, output_of, started

MIB = 1024 * 1024
Card = namedtuple("Card", "uuid name driver rocm_index")  # the last is None for NVIDIA's

# Metric: the field of --query-gpu, and the size of its unit.
FIELDS = {
    "util_pct": ("utilization.gpu", 1),
    "mem_util_pct": ("utilization.memory", 1),
    "encoder_pct": ("utilization.encoder", 1),
    "decoder_pct": ("utilization.decoder", 1),
    "jpeg_pct": ("utilization.jpeg", 1),
    "ofa_pct": ("utilization.ofa", 1),
    "power_w": ("power.draw", 1),
    "power_limit_w": ("enforced.power.limit", 1),
    "temp_c": ("temperature.gpu", 1),
    "mem_temp_c": ("temperature.memory", 1),
    "sm_clock_mhz": ("clocks.sm", 1),
    "mem_clock_mhz": ("clocks.mem", 1),
    "max_sm_clock_mhz": ("clocks.max.sm", 1),
    "mem_used_bytes": ("memory.used", MIB),
    "mem_free_bytes": ("memory.free", MIB),
    "mem_reserved_bytes": ("memory.reserved", MIB),
    "clock_reasons": ("clocks_throttle_reasons.active", 1),
    "power_violation_s": ("clocks_event_reasons_counters.sw_power_cap", 1e-6),
    "thermal_violation_s": ("clocks_event_reasons_counters.sw_thermal_slowdown", 1e-6),
    "sync_boost_violation_s": ("clocks_event_reasons_counters.sync_boost", 1e-6),
    "ecc_single_bit_errors": ("ecc.errors.corrected.volatile.total", 1),
    "ecc_double_bit_errors": ("ecc.errors.uncorrected.volatile.total", 1),
}

# Metric: its id for dmon --gpm-metrics, and the size of its unit. dmon prints them in this order.
GPM_IDS = {
    "graphics_active_pct": (1, 1), "sm_active_pct": (2, 1), "sm_occupancy_pct": (3, 1),
    "tensor_active_pct": (5, 1), "tensor_dfma_pct": (6, 1), "tensor_hmma_pct": (7, 1),
    "tensor_imma_pct": (9, 1), "dram_active_pct": (10, 1), "fp64_active_pct": (11, 1),
    "fp32_active_pct": (12, 1), "fp16_active_pct": (13, 1),
    "nvlink_rx_bytes_per_s": (60, MIB), "nvlink_tx_bytes_per_s": (61, MIB),
}


def query_command(gpu, fields):
    return ["nvidia-smi", "-i", gpu, f"--query-gpu={','.join(fields)}",
            "--format=csv,noheader,nounits"]


def find_card():
    if not shutil.which("nvidia-smi"):
        raise CannotRun("there is no NVIDIA GPU here, and no AMD one: neither nvidia-smi nor "
                        "rocm-smi was found.")
    gpu = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
    try:
        line = output_of(query_command(gpu, ["uuid", "name", "driver_version", "mig.mode.current"]))
    except CannotRun as failure:
        raise CannotRun(f"there is no whole NVIDIA GPU to use: {failure}")
    *card, mig_mode = line.strip().split(", ")
    if mig_mode == "Enabled":
        raise CannotRun("the GPU is in MIG mode, where nvidia-smi gives little to compare with.")
    return Card(*card, None)


def known_fields(card):
    """One field that an older nvidia-smi does not know makes it refuse the whole query."""
    def knows(fields):
        with contextlib.suppress(CannotRun):
            return bool(output_of(query_command(card.uuid, [name for name, _ in fields])))
    if knows(FIELDS.values()):
        return FIELDS
    return {metric: field for metric, field in FIELDS.items() if knows([field])}


def number_in(cell):
    with contextlib.suppress(ValueError):
        return int(cell, 16) if cell.startswith("0x") else float(cell)


class Log:
    """Readings, each dated by when it arrived."""

    def __init__(self):
        self.readings = []

    def between(self, first, last):
        values = {}
        for at, metric, value in self.readings:
            if first <= at <= last:
                values.setdefault(metric, []).append(value)
        return values

    def _take(self, lines, file, columns, separator):
        for line in lines:
            file.write(line)
            cells = line.split(separator)[-len(columns):]
            if line.startswith("#") or len(cells) < len(columns):
                continue
            for (metric, (_, unit)), cell in zip(columns.items(), cells):
                number = number_in(cell.strip())
                if number is not None:
                    self.readings.append((time.time(), metric, number * unit))

    @contextlib.contextmanager
    def _following(self, command, path, columns, separator):
        with path.open("w") as file, started(["stdbuf", "-oL", *command], stdout=subprocess.PIPE,
                                             stderr=subprocess.STDOUT) as program:
            reader = threading.Thread(target=self._take, daemon=True,
                                      args=(program.stdout, file, columns, separator))
            reader.start()
            try:
                yield
            finally:
                program.kill()
                reader.join(5)

    @contextlib.contextmanager
    def following(self, card, fields, stem):
        """Logs while the block runs, and keeps the raw text in files named after `stem`."""
        query = [*query_command(card.uuid, [name for name, _ in fields.values()]), "-lms", "200"]
        ids = ",".join(str(number) for number, _ in GPM_IDS.values())
        dmon = ["nvidia-smi", "dmon", "-i", card.uuid, "-s", "p", "--gpm-metrics", ids]
        with self._following(query, stem.with_suffix(".smi.csv"), fields, ","), \
                self._following(dmon, stem.with_suffix(".dmon.txt"), GPM_IDS, None):
            yield
