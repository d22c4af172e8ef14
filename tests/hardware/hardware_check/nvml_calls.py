"""Makes jobmeter's NVML calls directly, to time them and to keep the driver's raw answers."""
import ctypes
import statistics
import time

from .programs import CannotRun

KEPT_BYTES = 1024


def words(*first):
    """Room for any struct or list, starting with these 32-bit words."""
    return (ctypes.c_uint * 16384)(*first)


def nvml_calls(nvml, card, pid):
    """The calls that jobmeter makes on a tick, as (name, arguments). All of them only read."""
    fields = words()
    ids = [3, 4, 74, 75, 76, 77, 78, 79, 82, 83, 94]
    for i, field in enumerate(ids):
        fields[10 * i] = field
    since_us = ctypes.c_ulonglong(int((time.time() - 1) * 1e6))
    of_card = [
        ("UtilizationRates", words()), ("MemoryInfo_v2", words(0x02000028)),
        ("PowerUsage", words()), ("Temperature", 0, words()), ("ClockInfo", 1, words()),
        ("CurrentClocksEventReasons", words()), ("FieldValues", len(ids), fields),
        ("TotalEnergyConsumption", words()), ("ComputeRunningProcesses_v2", words(128), words()),
        ("GraphicsRunningProcesses_v2", words(128), words()),
        ("MPSComputeRunningProcesses_v2", words(128), words()),
        ("ProcessUtilization", words(), words(128), since_us), ("AccountingStats", pid, words()),
        ("EnforcedPowerLimit", words()), ("MigMode", words(), words()),
        *((f"{engine}Utilization", words(), words())
          for engine in ("Encoder", "Decoder", "Jpg", "Ofa")),
        ("PcieThroughput", 0, words())]
    for name, *arguments in of_card:
        yield f"nvmlDeviceGet{name}", [card, *arguments]
    events, older, newer = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p()
    if nvml.nvmlEventSetCreate(ctypes.byref(events)) == 0:
        nvml.nvmlDeviceRegisterEvents(card, ctypes.c_ulonglong(8), events)
        yield "nvmlEventSetWait_v2", [events, words(), 0]
    if hasattr(nvml, "nvmlGpmSampleAlloc") and not any(
            nvml.nvmlGpmSampleAlloc(ctypes.byref(sample)) for sample in (older, newer)):
        nvml.nvmlGpmSampleGet(card, older)
        time.sleep(0.11)
        yield "nvmlGpmSampleGet", [card, newer]
        metrics = [1, 2, 3, 5, 6, 7, 9, 10, 11, 12, 13, 20, 21, 60, 61]
        query = words(1, len(metrics))
        ctypes.memmove(ctypes.byref(query, 8), (ctypes.c_void_p * 2)(older, newer), 16)
        for i, metric in enumerate(metrics):
            query[6 + 10 * i] = metric
        yield "nvmlGpmMetricsGet", [query]


def time_nvml_calls(uuid, pid):
    """Each call's name, times, result, and the start of each buffer that it filled, in hex."""
    nvml, card = ctypes.CDLL("libnvidia-ml.so.1"), ctypes.c_void_p()
    if nvml.nvmlInit_v2() or nvml.nvmlDeviceGetHandleByUUID(uuid.encode(), ctypes.byref(card)):
        raise CannotRun("NVML does not give the GPU that nvidia-smi shows.")
    rows = []
    for name, arguments in nvml_calls(nvml, card, pid):
        if not hasattr(nvml, name):
            continue
        times_ms = []
        for _ in range(9):
            fresh = [type(each).from_buffer_copy(each) if isinstance(each, ctypes.Array) else each
                     for each in arguments]
            began = time.perf_counter()
            result = getattr(nvml, name)(*fresh)
            times_ms.append((time.perf_counter() - began) * 1e3)
        rows.append({"call": name, "median_ms": statistics.median(times_ms),
                     "longest_ms": max(times_ms), "result": result,
                     "buffers": [bytes(each)[:KEPT_BYTES].rstrip(b"\0").hex() for each in fresh
                                 if isinstance(each, ctypes.Array)]})
    nvml.nvmlShutdown()
    return rows
