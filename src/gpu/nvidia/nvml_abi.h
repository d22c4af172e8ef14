/*
 * The part of NVML's binary interface that is used, so that building needs no NVIDIA file.
 * tests/e2e/test_gpu_abi.py holds every line of it against the real nvml.h.
 */
#ifndef JM_GPU_NVIDIA_NVML_ABI_H
#define JM_GPU_NVIDIA_NVML_ABI_H

struct jm_nvml_device;
struct jm_nvml_event_set;
struct jm_nvml_gpm_sample;

enum jm_nvml_result {
    JM_NVML_SUCCESS = 0,
    JM_NVML_ERROR_INVALID_ARGUMENT = 2,
    JM_NVML_ERROR_NOT_SUPPORTED = 3,
    JM_NVML_ERROR_NO_PERMISSION = 4,
    JM_NVML_ERROR_NOT_FOUND = 6,
    JM_NVML_ERROR_INSUFFICIENT_SIZE = 7,
    JM_NVML_ERROR_DRIVER_NOT_LOADED = 9,
    JM_NVML_ERROR_TIMEOUT = 10,
    JM_NVML_ERROR_FUNCTION_NOT_FOUND = 13,
    JM_NVML_ERROR_GPU_IS_LOST = 15,
    JM_NVML_ERROR_RESET_REQUIRED = 16,
    JM_NVML_ERROR_OPERATING_SYSTEM = 17,
    JM_NVML_ERROR_LIB_RM_VERSION_MISMATCH = 18,
    JM_NVML_ERROR_MEMORY = 20,
    JM_NVML_ERROR_ARGUMENT_VERSION_MISMATCH = 25,
    JM_NVML_ERROR_UNKNOWN = 999
};

enum {
    JM_NVML_TEMPERATURE_GPU = 0,
    JM_NVML_CLOCK_SM = 1,
    JM_NVML_CLOCK_MEM = 2,
    JM_NVML_PCIE_UTIL_TX_BYTES = 0,
    JM_NVML_PCIE_UTIL_RX_BYTES = 1,
    JM_NVML_DEVICE_MIG_ENABLE = 1,
    JM_NVML_DEVICE_UUID_V2_BUFFER_SIZE = 96,
    JM_NVML_MEMORY_ERROR_TYPE_CORRECTED = 0,
    JM_NVML_MEMORY_ERROR_TYPE_UNCORRECTED = 1,
    JM_NVML_VOLATILE_ECC = 0,
    JM_NVML_PERF_POLICY_POWER = 0,
    JM_NVML_PERF_POLICY_THERMAL = 1,
    JM_NVML_PERF_POLICY_SYNC_BOOST = 2,
    JM_NVML_PERF_POLICY_BOARD_LIMIT = 3,
    JM_NVML_PERF_POLICY_LOW_UTILIZATION = 4,
    JM_NVML_PERF_POLICY_RELIABILITY = 5,
    JM_NVML_EVENT_TYPE_XID = 8,
    JM_NVML_MEMORY_V2_VERSION = 0x02000028,
    JM_NVML_TEMPERATURE_VERSION = 0x0100000c,
    JM_NVML_GPM_SUPPORT_VERSION = 1,
    JM_NVML_GPM_METRICS_GET_VERSION = 1
};

/* Only old field ids are used: newer ones have changed their meaning between drivers. */
enum {
    JM_NVML_FI_DEV_ECC_SBE_VOL_TOTAL = 3,
    JM_NVML_FI_DEV_ECC_DBE_VOL_TOTAL = 4,
    JM_NVML_FI_DEV_PERF_POLICY_POWER = 74,
    JM_NVML_FI_DEV_PERF_POLICY_THERMAL = 75,
    JM_NVML_FI_DEV_PERF_POLICY_SYNC_BOOST = 76,
    JM_NVML_FI_DEV_PERF_POLICY_BOARD_LIMIT = 77,
    JM_NVML_FI_DEV_PERF_POLICY_LOW_UTILIZATION = 78,
    JM_NVML_FI_DEV_PERF_POLICY_RELIABILITY = 79,
    JM_NVML_FI_DEV_MEMORY_TEMP = 82,
    JM_NVML_FI_DEV_TOTAL_ENERGY_CONSUMPTION = 83,
    JM_NVML_FI_DEV_PCIE_REPLAY_COUNTER = 94
};

enum {
    JM_NVML_VALUE_TYPE_DOUBLE = 0,
    JM_NVML_VALUE_TYPE_UNSIGNED_INT = 1,
    JM_NVML_VALUE_TYPE_UNSIGNED_LONG = 2,
    JM_NVML_VALUE_TYPE_UNSIGNED_LONG_LONG = 3,
    JM_NVML_VALUE_TYPE_SIGNED_LONG_LONG = 4,
    JM_NVML_VALUE_TYPE_SIGNED_INT = 5
};

enum {
    JM_NVML_GPM_METRIC_GRAPHICS_UTIL = 1,
    JM_NVML_GPM_METRIC_SM_UTIL = 2,
    JM_NVML_GPM_METRIC_SM_OCCUPANCY = 3,
    JM_NVML_GPM_METRIC_ANY_TENSOR_UTIL = 5,
    JM_NVML_GPM_METRIC_DFMA_TENSOR_UTIL = 6,
    JM_NVML_GPM_METRIC_HMMA_TENSOR_UTIL = 7,
    JM_NVML_GPM_METRIC_IMMA_TENSOR_UTIL = 9,
    JM_NVML_GPM_METRIC_DRAM_BW_UTIL = 10,
    JM_NVML_GPM_METRIC_FP64_UTIL = 11,
    JM_NVML_GPM_METRIC_FP32_UTIL = 12,
    JM_NVML_GPM_METRIC_FP16_UTIL = 13,
    JM_NVML_GPM_METRIC_PCIE_TX_PER_SEC = 20,
    JM_NVML_GPM_METRIC_PCIE_RX_PER_SEC = 21,
    JM_NVML_GPM_METRIC_NVLINK_TOTAL_RX_PER_SEC = 60,
    JM_NVML_GPM_METRIC_NVLINK_TOTAL_TX_PER_SEC = 61
};

struct jm_nvml_utilization {
    unsigned gpu, memory;
};

struct jm_nvml_memory {
    unsigned long long total, free, used;
};

struct jm_nvml_memory_v2 {
    unsigned version;
    unsigned long long total, reserved, free, used;
};

struct jm_nvml_temperature {
    unsigned version, sensor;
    int celsius;
};

struct jm_nvml_violation {
    unsigned long long reference_us, violation_ns;
};

struct jm_nvml_process_v1 {
    unsigned pid;
    unsigned long long memory_bytes;
};

struct jm_nvml_process {
    unsigned pid;
    unsigned long long memory_bytes;
    unsigned gpu_instance, compute_instance;
};

struct jm_nvml_process_sample {
    unsigned pid;
    unsigned long long time_us;
    unsigned sm, memory, encoder, decoder;
};

struct jm_nvml_accounting {
    unsigned gpu_util, memory_util;
    unsigned long long peak_memory_bytes, time_ms, start_us;
    unsigned running, reserved[5];
};

struct jm_nvml_field {
    unsigned id, scope;
    long long time_us, latency_us;
    unsigned type;
    enum jm_nvml_result result;
    union {
        double real;
        int i32;
        unsigned u32;
        long long i64;
        unsigned long long u64;
    } value;
};

struct jm_nvml_event {
    struct jm_nvml_device *device;
    unsigned long long type, xid;
    unsigned gpu_instance, compute_instance;
};

struct jm_nvml_gpm_support {
    unsigned version, supported;
};

struct jm_nvml_gpm_metric {
    unsigned id;
    enum jm_nvml_result result;
    double value;
    char *names[3];
};

/* The array has grown from 98 to 333 entries under one version number, so it has room to spare. */
struct jm_nvml_gpm_query {
    unsigned version, count;
    struct jm_nvml_gpm_sample *older, *newer;
    struct jm_nvml_gpm_metric metrics[1024];
};

/* X(name, parameter types). Each returns an enum jm_nvml_result. */
#define JM_NVML_FUNCTIONS(X)                                                                       \
    X(nvmlInit_v2, void)                                                                           \
    X(nvmlSystemGetDriverVersion, char *, unsigned)                                                \
    X(nvmlDeviceGetCount_v2, unsigned *)                                                           \
    X(nvmlDeviceGetHandleByIndex_v2, unsigned, struct jm_nvml_device **)                           \
    X(nvmlDeviceGetUUID, struct jm_nvml_device *, char *, unsigned)                                \
    X(nvmlDeviceGetName, struct jm_nvml_device *, char *, unsigned)                                \
    X(nvmlDeviceGetCudaComputeCapability, struct jm_nvml_device *, int *, int *)                   \
    X(nvmlDeviceGetMigMode, struct jm_nvml_device *, unsigned *, unsigned *)                       \
    X(nvmlDeviceGetMaxMigDeviceCount, struct jm_nvml_device *, unsigned *)                         \
    X(nvmlDeviceGetMigDeviceHandleByIndex, struct jm_nvml_device *, unsigned,                      \
      struct jm_nvml_device **)                                                                    \
    X(nvmlDeviceGetGpuInstanceId, struct jm_nvml_device *, unsigned *)                             \
    X(nvmlDeviceGetUtilizationRates, struct jm_nvml_device *, struct jm_nvml_utilization *)        \
    X(nvmlDeviceGetMemoryInfo, struct jm_nvml_device *, struct jm_nvml_memory *)                   \
    X(nvmlDeviceGetMemoryInfo_v2, struct jm_nvml_device *, struct jm_nvml_memory_v2 *)             \
    X(nvmlDeviceGetPowerUsage, struct jm_nvml_device *, unsigned *)                                \
    X(nvmlDeviceGetEnforcedPowerLimit, struct jm_nvml_device *, unsigned *)                        \
    X(nvmlDeviceGetTotalEnergyConsumption, struct jm_nvml_device *, unsigned long long *)          \
    X(nvmlDeviceGetTemperature, struct jm_nvml_device *, unsigned, unsigned *)                     \
    X(nvmlDeviceGetTemperatureV, struct jm_nvml_device *, struct jm_nvml_temperature *)            \
    X(nvmlDeviceGetClockInfo, struct jm_nvml_device *, unsigned, unsigned *)                       \
    X(nvmlDeviceGetMaxClockInfo, struct jm_nvml_device *, unsigned, unsigned *)                    \
    X(nvmlDeviceGetCurrentClocksEventReasons, struct jm_nvml_device *, unsigned long long *)       \
    X(nvmlDeviceGetCurrentClocksThrottleReasons, struct jm_nvml_device *, unsigned long long *)    \
    X(nvmlDeviceGetEncoderUtilization, struct jm_nvml_device *, unsigned *, unsigned *)            \
    X(nvmlDeviceGetDecoderUtilization, struct jm_nvml_device *, unsigned *, unsigned *)            \
    X(nvmlDeviceGetJpgUtilization, struct jm_nvml_device *, unsigned *, unsigned *)                \
    X(nvmlDeviceGetOfaUtilization, struct jm_nvml_device *, unsigned *, unsigned *)                \
    X(nvmlDeviceGetFieldValues, struct jm_nvml_device *, int, struct jm_nvml_field *)              \
    X(nvmlDeviceGetViolationStatus, struct jm_nvml_device *, unsigned, struct jm_nvml_violation *) \
    X(nvmlDeviceGetTotalEccErrors, struct jm_nvml_device *, unsigned, unsigned,                    \
      unsigned long long *)                                                                        \
    X(nvmlDeviceGetPcieReplayCounter, struct jm_nvml_device *, unsigned *)                         \
    X(nvmlDeviceGetPcieThroughput, struct jm_nvml_device *, unsigned, unsigned *)                  \
    X(nvmlDeviceGetComputeRunningProcesses, struct jm_nvml_device *, unsigned *,                   \
      struct jm_nvml_process_v1 *)                                                                 \
    X(nvmlDeviceGetComputeRunningProcesses_v2, struct jm_nvml_device *, unsigned *,                \
      struct jm_nvml_process *)                                                                    \
    X(nvmlDeviceGetComputeRunningProcesses_v3, struct jm_nvml_device *, unsigned *,                \
      struct jm_nvml_process *)                                                                    \
    X(nvmlDeviceGetGraphicsRunningProcesses, struct jm_nvml_device *, unsigned *,                  \
      struct jm_nvml_process_v1 *)                                                                 \
    X(nvmlDeviceGetGraphicsRunningProcesses_v2, struct jm_nvml_device *, unsigned *,               \
      struct jm_nvml_process *)                                                                    \
    X(nvmlDeviceGetGraphicsRunningProcesses_v3, struct jm_nvml_device *, unsigned *,               \
      struct jm_nvml_process *)                                                                    \
    X(nvmlDeviceGetMPSComputeRunningProcesses, struct jm_nvml_device *, unsigned *,                \
      struct jm_nvml_process_v1 *)                                                                 \
    X(nvmlDeviceGetMPSComputeRunningProcesses_v2, struct jm_nvml_device *, unsigned *,             \
      struct jm_nvml_process *)                                                                    \
    X(nvmlDeviceGetMPSComputeRunningProcesses_v3, struct jm_nvml_device *, unsigned *,             \
      struct jm_nvml_process *)                                                                    \
    X(nvmlDeviceGetProcessUtilization, struct jm_nvml_device *, struct jm_nvml_process_sample *,   \
      unsigned *, unsigned long long)                                                              \
    X(nvmlDeviceGetAccountingStats, struct jm_nvml_device *, unsigned,                             \
      struct jm_nvml_accounting *)                                                                 \
    X(nvmlEventSetCreate, struct jm_nvml_event_set **)                                             \
    X(nvmlDeviceRegisterEvents, struct jm_nvml_device *, unsigned long long,                       \
      struct jm_nvml_event_set *)                                                                  \
    X(nvmlEventSetWait, struct jm_nvml_event_set *, struct jm_nvml_event *, unsigned)              \
    X(nvmlEventSetWait_v2, struct jm_nvml_event_set *, struct jm_nvml_event *, unsigned)           \
    X(nvmlGpmQueryDeviceSupport, struct jm_nvml_device *, struct jm_nvml_gpm_support *)            \
    X(nvmlGpmSampleAlloc, struct jm_nvml_gpm_sample **)                                            \
    X(nvmlGpmSampleGet, struct jm_nvml_device *, struct jm_nvml_gpm_sample *)                      \
    X(nvmlGpmMigSampleGet, struct jm_nvml_device *, unsigned, struct jm_nvml_gpm_sample *)         \
    X(nvmlGpmMetricsGet, struct jm_nvml_gpm_query *)

#endif
