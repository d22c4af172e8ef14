"""Prints the first GPU and its process as NVIDIA's own bindings read them, under our names."""
import json
import time

import pynvml as n

MIB = 1024 * 1024
GPM_SHARES = {
    "graphics_active": "GRAPHICS_UTIL", "sm_active": "SM_UTIL", "sm_occupancy": "SM_OCCUPANCY",
    "tensor_active": "ANY_TENSOR_UTIL", "tensor_dfma": "DFMA_TENSOR_UTIL",
    "tensor_hmma": "HMMA_TENSOR_UTIL", "tensor_imma": "IMMA_TENSOR_UTIL",
    "dram_active": "DRAM_BW_UTIL", "fp64_active": "FP64_UTIL", "fp32_active": "FP32_UTIL",
    "fp16_active": "FP16_UTIL"}
GPM_RATES = {"pcie_tx": "PCIE_TX", "pcie_rx": "PCIE_RX", "nvlink_tx": "NVLINK_TOTAL_TX",
             "nvlink_rx": "NVLINK_TOTAL_RX"}
POLICIES = ["power", "thermal", "sync_boost", "board_limit", "low_utilization", "reliability"]


def read_gpm(card):
    wanted = [(f"{ours}_pct", theirs, 1) for ours, theirs in GPM_SHARES.items()]
    wanted += [(f"{ours}_bytes_per_s", f"{theirs}_PER_SEC", MIB)
               for ours, theirs in GPM_RATES.items()]
    query = n.c_nvmlGpmMetricsGet_t()
    query.version, query.numMetrics = n.NVML_GPM_METRICS_GET_VERSION, len(wanted)
    query.sample1 = n.nvmlGpmSampleGet(card, n.nvmlGpmSampleAlloc())
    time.sleep(0.11)
    query.sample2 = n.nvmlGpmSampleGet(card, n.nvmlGpmSampleAlloc())
    for metric, (_, theirs, _) in zip(query.metrics, wanted):
        metric.metricId = getattr(n, f"NVML_GPM_METRIC_{theirs}")
    n.nvmlGpmMetricsGet(query)
    return {ours: metric.value * scale for metric, (ours, _, scale) in zip(query.metrics, wanted)}


def read_card(card):
    memory = n.nvmlDeviceGetMemoryInfo(card, version=n.nvmlMemory_v2)
    rates = n.nvmlDeviceGetUtilizationRates(card)
    major, minor = n.nvmlDeviceGetCudaComputeCapability(card)
    return {
        "uuid": n.nvmlDeviceGetUUID(card), "name": n.nvmlDeviceGetName(card),
        "driver": n.nvmlSystemGetDriverVersion(), "compute_capability": 10 * major + minor,
        "memory_bytes": memory.total, "mem_used_bytes": memory.used,
        "mem_free_bytes": memory.free, "mem_reserved_bytes": memory.reserved,
        "util_pct": rates.gpu, "mem_util_pct": rates.memory,
        "power_w": n.nvmlDeviceGetPowerUsage(card) / 1e3,
        "power_limit_w": n.nvmlDeviceGetEnforcedPowerLimit(card) / 1e3,
        "energy_j": n.nvmlDeviceGetTotalEnergyConsumption(card) / 1e3,
        "temp_c": n.nvmlDeviceGetTemperature(card, n.NVML_TEMPERATURE_GPU),
        "mem_temp_c": n.nvmlDeviceGetFieldValues(card, [n.NVML_FI_DEV_MEMORY_TEMP])[0].value.uiVal,
        "sm_clock_mhz": n.nvmlDeviceGetClockInfo(card, n.NVML_CLOCK_SM),
        "mem_clock_mhz": n.nvmlDeviceGetClockInfo(card, n.NVML_CLOCK_MEM),
        "clock_reasons": n.nvmlDeviceGetCurrentClocksEventReasons(card),
        "encoder_pct": n.nvmlDeviceGetEncoderUtilization(card)[0],
        "decoder_pct": n.nvmlDeviceGetDecoderUtilization(card)[0],
        "jpeg_pct": n.nvmlDeviceGetJpgUtilization(card)[0],
        "ofa_pct": n.nvmlDeviceGetOfaUtilization(card)[0],
        "pcie_replays": n.nvmlDeviceGetPcieReplayCounter(card),
        "ecc_single_bit_errors": n.nvmlDeviceGetTotalEccErrors(
            card, n.NVML_MEMORY_ERROR_TYPE_CORRECTED, n.NVML_VOLATILE_ECC),
        "ecc_double_bit_errors": n.nvmlDeviceGetTotalEccErrors(
            card, n.NVML_MEMORY_ERROR_TYPE_UNCORRECTED, n.NVML_VOLATILE_ECC),
        **{f"{policy}_violation_s": n.nvmlDeviceGetViolationStatus(
            card, getattr(n, f"NVML_PERF_POLICY_{policy.upper()}")).violationTime / 1e9
           for policy in POLICIES},
        **read_gpm(card),
    }


def read_process(card):
    listed, = n.nvmlDeviceGetComputeRunningProcesses(card)
    sample, = n.nvmlDeviceGetProcessUtilization(card, 0)
    return {"memory_bytes": listed.usedGpuMemory, "sm_util_pct": sample.smUtil,
            "mem_util_pct": sample.memUtil,
            "peak_memory_bytes": n.nvmlDeviceGetAccountingStats(card, listed.pid).maxMemoryUsage}


n.nvmlInit()
first = n.nvmlDeviceGetHandleByIndex(0)
print(json.dumps({"gpu": read_card(first), "process": read_process(first)}))
