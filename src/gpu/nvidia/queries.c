#include "gpu/nvidia/queries.h"

#include <stdlib.h>
#include <sys/sysinfo.h>

#include "gpu/nvidia/fields.h"

/* Which devices a query applies to. A board that is not in MIG mode is all three. */
enum part {
    BOARD,
    SHARE, /* what has memory of its own */
    UNDIVIDED
};

struct query;
typedef enum jm_nvml_result reader(struct jm_device *device, const struct query *query);

struct query {
    enum jm_metric metrics[3]; /* ended by 0, if fewer */
    enum part part;
    reader *read;
    size_t function; /* where in struct jm_nvml, for readers that serve several */
    double per_unit;
    unsigned selector;
};

#define FUNCTION(name) .function = offsetof(struct jm_nvml, name)

/* Calls the query's function, which has the same type as the one called `like`. */
#define CALL_LIKE(like, ...)                                                                       \
    JM_NVML_CALL(*(__typeof__(device->nvml->like)                                                  \
                       const *)(const void *)((const char *)device->nvml + query->function),       \
                 device->handle, __VA_ARGS__)

/* What a failed call leaves here is replaced by the reason for the failure. */
static void keep(struct jm_device *device, const struct query *query, size_t nth,
                 unsigned long long integer)
{
    enum jm_metric metric = query->metrics[nth];
    device->readings[metric] = jm_nvml_integer(metric, integer, JM_MAX(query->per_unit, 1));
}

static enum jm_nvml_result read_u32(struct jm_device *device, const struct query *query)
{
    unsigned value = ~0U;
    enum jm_nvml_result result = CALL_LIKE(nvmlDeviceGetPowerUsage, &value);
    keep(device, query, 0, jm_nvml_widen(value));
    return result;
}

static enum jm_nvml_result read_u64(struct jm_device *device, const struct query *query)
{
    unsigned long long value = ~0ULL;
    enum jm_nvml_result result = CALL_LIKE(nvmlDeviceGetTotalEnergyConsumption, &value);
    keep(device, query, 0, value);
    return result;
}

static enum jm_nvml_result read_selected(struct jm_device *device, const struct query *query)
{
    unsigned value = ~0U;
    enum jm_nvml_result result = CALL_LIKE(nvmlDeviceGetClockInfo, query->selector, &value);
    keep(device, query, 0, jm_nvml_widen(value));
    return result;
}

static enum jm_nvml_result read_engine(struct jm_device *device, const struct query *query)
{
    unsigned value = ~0U, period_us;
    enum jm_nvml_result result = CALL_LIKE(nvmlDeviceGetEncoderUtilization, &value, &period_us);
    keep(device, query, 0, jm_nvml_widen(value));
    return result;
}

static enum jm_nvml_result read_utilization(struct jm_device *device, const struct query *query)
{
    struct jm_nvml_utilization rates = {~0U, ~0U};
    enum jm_nvml_result result =
        JM_NVML_CALL(device->nvml->nvmlDeviceGetUtilizationRates, device->handle, &rates);
    keep(device, query, 0, jm_nvml_widen(rates.gpu));
    keep(device, query, 1, jm_nvml_widen(rates.memory));
    return result;
}

static enum jm_nvml_result read_temperature(struct jm_device *device, const struct query *query)
{
    struct jm_nvml_temperature temperature = {JM_NVML_TEMPERATURE_VERSION, JM_NVML_TEMPERATURE_GPU,
                                              -1};
    enum jm_nvml_result result =
        JM_NVML_CALL(device->nvml->nvmlDeviceGetTemperatureV, device->handle, &temperature);
    keep(device, query, 0, jm_nvml_widen((unsigned)temperature.celsius));
    return result;
}

static enum jm_nvml_result read_violation(struct jm_device *device, const struct query *query)
{
    struct jm_nvml_violation violation = {.violation_ns = ~0ULL};
    enum jm_nvml_result result = JM_NVML_CALL(device->nvml->nvmlDeviceGetViolationStatus,
                                              device->handle, query->selector, &violation);
    keep(device, query, 0, violation.violation_ns);
    return result;
}

static enum jm_nvml_result read_ecc(struct jm_device *device, const struct query *query)
{
    unsigned long long count = ~0ULL;
    enum jm_nvml_result result =
        JM_NVML_CALL(device->nvml->nvmlDeviceGetTotalEccErrors, device->handle, query->selector,
                     JM_NVML_VOLATILE_ECC, &count);
    keep(device, query, 0, count);
    return result;
}

/* A GPU that shares the host's memory may report all of that as its own. */
static bool is_host_memory(unsigned long long total_bytes)
{
    struct sysinfo host;
    return sysinfo(&host) == 0 && llabs((long long)(total_bytes >> 20) -
                                        (long long)((host.totalram * host.mem_unit) >> 20)) <= 1;
}

/* `parts` are in the order of the query's metrics. */
static enum jm_nvml_result keep_memory(struct jm_device *device, const struct query *query,
                                       unsigned long long total, const unsigned long long *parts,
                                       size_t count)
{
    struct jm_value size = jm_value_of(JM_GPU_MEM_USED, (double)total);
    bool possible = jm_present(size) && size.raw > 0;
    if (possible && device->info.memory_bytes != (int64_t)total) {
        if (is_host_memory(total))
            return JM_NVML_ERROR_NOT_SUPPORTED;
        device->info.memory_bytes = (int64_t)total;
    }
    for (size_t i = 0; i < count; i++)
        possible = possible && parts[i] <= total;
    for (size_t i = 0; i < count; i++) {
        keep(device, query, i, parts[i]);
        if (!possible)
            device->readings[query->metrics[i]] = jm_gpu_impossible();
    }
    return JM_NVML_SUCCESS;
}

static enum jm_nvml_result read_memory(struct jm_device *device, const struct query *query)
{
    struct jm_nvml_memory_v2 memory = {.version = JM_NVML_MEMORY_V2_VERSION};
    enum jm_nvml_result result =
        JM_NVML_CALL(device->nvml->nvmlDeviceGetMemoryInfo_v2, device->handle, &memory);
    unsigned long long parts[] = {memory.used, memory.free, memory.reserved};
    return result ? result : keep_memory(device, query, memory.total, parts, JM_COUNT_OF(parts));
}

/* Here the driver's reserve counts as used, as in the nvidia-smi of such drivers. */
static enum jm_nvml_result read_old_memory(struct jm_device *device, const struct query *query)
{
    struct jm_nvml_memory memory = {0};
    enum jm_nvml_result result =
        JM_NVML_CALL(device->nvml->nvmlDeviceGetMemoryInfo, device->handle, &memory);
    unsigned long long parts[] = {memory.used, memory.free};
    return result ? result : keep_memory(device, query, memory.total, parts, JM_COUNT_OF(parts));
}

#define VIOLATION(policy) .read = read_violation, .per_unit = 1e9, .selector = (policy)

/*
 * A query is made only if nothing before it, the fields included, has answered for its first
 * metric. So a second row for a metric serves the drivers that refuse the first.
 */
static const struct query queries[] = {
    {{JM_GPU_UTIL, JM_GPU_MEM_UTIL}, UNDIVIDED, .read = read_utilization},
    {{JM_GPU_MEM_USED, JM_GPU_MEM_FREE, JM_GPU_MEM_RESERVED}, SHARE, .read = read_memory},
    {{JM_GPU_MEM_USED, JM_GPU_MEM_FREE}, SHARE, .read = read_old_memory},
    {{JM_GPU_POWER}, BOARD, read_u32, FUNCTION(nvmlDeviceGetPowerUsage), .per_unit = 1e3},
    {{JM_GPU_POWER_LIMIT},
     BOARD,
     read_u32,
     FUNCTION(nvmlDeviceGetEnforcedPowerLimit),
     .per_unit = 1e3},
    {{JM_GPU_ENERGY},
     BOARD,
     read_u64,
     FUNCTION(nvmlDeviceGetTotalEnergyConsumption),
     .per_unit = 1e3},
    {{JM_GPU_TEMP},
     BOARD,
     read_selected,
     FUNCTION(nvmlDeviceGetTemperature),
     .selector = JM_NVML_TEMPERATURE_GPU},
    {{JM_GPU_TEMP}, BOARD, .read = read_temperature},
    {{JM_GPU_SM_CLOCK},
     BOARD,
     read_selected,
     FUNCTION(nvmlDeviceGetClockInfo),
     .selector = JM_NVML_CLOCK_SM},
    {{JM_GPU_MEM_CLOCK},
     BOARD,
     read_selected,
     FUNCTION(nvmlDeviceGetClockInfo),
     .selector = JM_NVML_CLOCK_MEM},
    {{JM_GPU_CLOCK_REASONS}, BOARD, read_u64, FUNCTION(nvmlDeviceGetCurrentClocksEventReasons)},
    {{JM_GPU_CLOCK_REASONS}, BOARD, read_u64, FUNCTION(nvmlDeviceGetCurrentClocksThrottleReasons)},
    {{JM_GPU_ENCODER}, UNDIVIDED, read_engine, FUNCTION(nvmlDeviceGetEncoderUtilization)},
    {{JM_GPU_DECODER}, UNDIVIDED, read_engine, FUNCTION(nvmlDeviceGetDecoderUtilization)},
    {{JM_GPU_JPEG}, UNDIVIDED, read_engine, FUNCTION(nvmlDeviceGetJpgUtilization)},
    {{JM_GPU_OFA}, UNDIVIDED, read_engine, FUNCTION(nvmlDeviceGetOfaUtilization)},
    {{JM_GPU_PCIE_REPLAYS}, BOARD, read_u32, FUNCTION(nvmlDeviceGetPcieReplayCounter)},
    {{JM_GPU_ECC_SINGLE_BIT}, BOARD, read_ecc, .selector = JM_NVML_MEMORY_ERROR_TYPE_CORRECTED},
    {{JM_GPU_ECC_DOUBLE_BIT}, BOARD, read_ecc, .selector = JM_NVML_MEMORY_ERROR_TYPE_UNCORRECTED},
    {{JM_GPU_POWER_VIOLATION}, BOARD, VIOLATION(JM_NVML_PERF_POLICY_POWER)},
    {{JM_GPU_THERMAL_VIOLATION}, BOARD, VIOLATION(JM_NVML_PERF_POLICY_THERMAL)},
    {{JM_GPU_SYNC_BOOST_VIOLATION}, BOARD, VIOLATION(JM_NVML_PERF_POLICY_SYNC_BOOST)},
    {{JM_GPU_BOARD_LIMIT_VIOLATION}, BOARD, VIOLATION(JM_NVML_PERF_POLICY_BOARD_LIMIT)},
    {{JM_GPU_LOW_UTILIZATION_VIOLATION}, BOARD, VIOLATION(JM_NVML_PERF_POLICY_LOW_UTILIZATION)},
    {{JM_GPU_RELIABILITY_VIOLATION}, BOARD, VIOLATION(JM_NVML_PERF_POLICY_RELIABILITY)},
};

_Static_assert(JM_COUNT_OF(queries) <= JM_COUNT_OF((struct jm_device){0}.refusals),
               "each query has a place to note its refusal");

/* Cards without the sensor report these as 0, which they cannot be. */
static const enum jm_metric never_zero[] = {JM_GPU_ENERGY, JM_GPU_MEM_TEMP, JM_GPU_POWER_LIMIT};

/* NULL when the device has that part. */
static const char *why_not(const struct jm_device *device, enum part part)
{
    if (part == BOARD)
        return device->board ? JM_REASON_ON_THE_BOARD : NULL;
    if (part == SHARE)
        return device->divided ? JM_REASON_ON_THE_INSTANCES : NULL;
    return device->board || device->divided ? JM_REASON_NOT_UNDER_MIG : NULL;
}

static void set_missing(struct jm_device *device, const struct query *query,
                        struct jm_gpu_reading missing)
{
    for (size_t i = 0; i < JM_COUNT_OF(query->metrics) && query->metrics[i]; i++)
        device->readings[query->metrics[i]] = missing;
}

/* Returns false if the device refuses the query. */
static bool ask(struct jm_device *device, size_t row, const struct jm_turn *turn)
{
    const struct query *query = &queries[row];
    enum jm_nvml_result result = device->refusals[row];
    if (result == JM_NVML_SUCCESS || turn->retry)
        result = query->read(device, query);
    device->refusals[row] = jm_nvml_refused(result) ? result : JM_NVML_SUCCESS;
    device->lost = result == JM_NVML_ERROR_GPU_IS_LOST;
    if (result != JM_NVML_SUCCESS)
        set_missing(device, query, jm_nvml_failure(result));
    return !jm_nvml_refused(result);
}

static void check_readings(struct jm_device *device, const bool *answered, int64_t now_ns)
{
    for (size_t i = 0; i < JM_COUNT_OF(never_zero); i++) {
        struct jm_gpu_reading *reading = &device->readings[never_zero[i]];
        if (jm_present(reading->value) && reading->value.raw == 0)
            *reading = jm_nvml_failure(JM_NVML_ERROR_NOT_SUPPORTED);
    }
    JM_FOR_EACH_METRIC (metric, JM_SCOPE_GPU) {
        struct jm_gpu_reading *reading = &device->readings[metric];
        if (answered[metric] && jm_metrics[metric].kind == JM_COUNTER && jm_present(reading->value))
            *reading =
                jm_counter_guard_check(&device->guards[metric], metric, reading->value.raw, now_ns);
    }
}

void jm_queries_read(struct jm_device *device, const struct jm_turn *turn)
{
    bool answered[JM_GPU_METRICS_END] = {0};
    jm_fields_read(device, turn, answered);
    for (size_t row = 0; row < JM_COUNT_OF(queries) && !device->lost; row++) {
        const struct query *query = &queries[row];
        enum jm_metric metric = query->metrics[0];
        const char *reason = why_not(device, query->part);
        if (reason)
            set_missing(device, query, jm_gpu_missing(JM_UNSUPPORTED, reason));
        else if (!answered[metric] && (turn->slow || jm_metrics[metric].cost != JM_COST_SLOW))
            answered[metric] = ask(device, row, turn);
    }
    check_readings(device, answered, turn->now_ns);
}
