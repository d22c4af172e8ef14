/* The fake NVML: the readings that every driver has. */
#include <math.h>

#include "nvml_fake.h"

/* A real counter has been running since the driver was loaded. */
#define ENERGY_AT_START_J 5e6

/* The scenario's key for each of NVML's performance policies, in NVML's order. */
static const char *const violations[] = {"power_violation_s",           "thermal_violation_s",
                                         "sync_boost_violation_s",      "board_limit_violation_s",
                                         "low_utilization_violation_s", "reliability_violation_s"};

enum jm_nvml_result read_u64(const json_t *owner, const char *key, double per_unit,
                             unsigned long long *value)
{
    double found;
    int error = number(owner, key, &found);
    if (!error)
        *value = found == -1 ? ~0ULL : (unsigned long long)llround(found * per_unit);
    return error;
}

enum jm_nvml_result read_u32(const json_t *owner, const char *key, double per_unit, unsigned *value)
{
    unsigned long long wide;
    enum jm_nvml_result result = read_u64(owner, key, per_unit, &wide);
    if (result == JM_NVML_SUCCESS)
        *value = (unsigned)wide;
    return result;
}

U32_READING(nvmlDeviceGetPowerUsage, "power_w", 1e3)
U32_READING(nvmlDeviceGetEnforcedPowerLimit, "power_limit_w", 1e3)
U32_READING(nvmlDeviceGetPcieReplayCounter, "pcie_replays", 1)
EXPORT U32_READING(nvmlDeviceGetFanSpeed, "fan_pct", 1)
    ENGINE_READING(nvmlDeviceGetEncoderUtilization, "encoder_pct")
        ENGINE_READING(nvmlDeviceGetDecoderUtilization, "decoder_pct")

            static bool is_derived(const json_t *card, const char *key)
{
    return json_is_true(setting(card, key));
}

enum jm_nvml_result nvmlDeviceGetUtilizationRates(struct jm_nvml_device *device,
                                                  struct jm_nvml_utilization *rates)
{
    ENTER(device);
    json_t *card = card_of(device);
    if (setting(card, "mig"))
        return JM_NVML_ERROR_NOT_SUPPORTED;
    rates->memory = ~0U;
    read_u32(card, "mem_util_pct", 1, &rates->memory);
    if (!is_derived(card, "util_pct"))
        return read_u32(card, "util_pct", 1, &rates->gpu);
    rates->gpu = (unsigned)fmin(sum_over_processes(device, "sm_util_pct"), 100);
    return JM_NVML_SUCCESS;
}

enum jm_nvml_result read_memory(const struct jm_nvml_device *device,
                                struct jm_nvml_memory_v2 *memory)
{
    json_t *card = card_of(device);
    if (setting(card, "mig"))
        return JM_NVML_ERROR_NO_PERMISSION;
    enum jm_nvml_result result = read_u64(card, "memory_bytes", 1, &memory->total);
    if (result != JM_NVML_SUCCESS)
        return result;
    memory->reserved = (unsigned long long)number_or(card, "mem_reserved_bytes", 0);
    if (is_derived(card, "mem_used_bytes"))
        memory->used = (unsigned long long)sum_over_processes(device, "memory_bytes");
    else
        result = read_u64(card, "mem_used_bytes", 1, &memory->used);
    memory->free = memory->total - memory->reserved - memory->used;
    return result;
}

enum jm_nvml_result nvmlDeviceGetMemoryInfo(struct jm_nvml_device *device,
                                            struct jm_nvml_memory *memory)
{
    ENTER(device);
    struct jm_nvml_memory_v2 parts = {0};
    enum jm_nvml_result result = read_memory(device, &parts);
    *memory = (struct jm_nvml_memory){parts.total, parts.free, parts.used + parts.reserved};
    return result;
}

static enum jm_nvml_result read_energy(const json_t *card, unsigned long long *millijoules)
{
    if (!is_derived(card, "energy_j"))
        return read_u64(card, "energy_j", 1e3, millijoules);
    *millijoules = (unsigned long long)((ENERGY_AT_START_J + integral(card, "power_w")) * 1e3);
    return JM_NVML_SUCCESS;
}

enum jm_nvml_result nvmlDeviceGetTotalEnergyConsumption(struct jm_nvml_device *device,
                                                        unsigned long long *millijoules)
{
    ENTER(device);
    return read_energy(card_of(device), millijoules);
}

enum jm_nvml_result nvmlDeviceGetTemperature(struct jm_nvml_device *device, unsigned sensor,
                                             unsigned *celsius)
{
    ENTER(device);
    return sensor ? JM_NVML_ERROR_INVALID_ARGUMENT
                  : read_u32(card_of(device), "temp_c", 1, celsius);
}

enum jm_nvml_result nvmlDeviceGetClockInfo(struct jm_nvml_device *device, unsigned domain,
                                           unsigned *megahertz)
{
    ENTER(device);
    return read_u32(card_of(device), domain == 2 ? "mem_clock_mhz" : "sm_clock_mhz", 1, megahertz);
}

enum jm_nvml_result nvmlDeviceGetMaxClockInfo(struct jm_nvml_device *device, unsigned domain,
                                              unsigned *megahertz)
{
    ENTER(device);
    return domain == 1 ? read_u32(card_of(device), "max_sm_clock_mhz", 1, megahertz)
                       : JM_NVML_ERROR_NOT_SUPPORTED;
}

enum jm_nvml_result nvmlDeviceGetCurrentClocksThrottleReasons(struct jm_nvml_device *device,
                                                              unsigned long long *reasons)
{
    ENTER(device);
    return read_u64(card_of(device), "clock_reasons", 1, reasons);
}

enum jm_nvml_result nvmlDeviceGetViolationStatus(struct jm_nvml_device *device, unsigned policy,
                                                 struct jm_nvml_violation *violation)
{
    ENTER(device);
    if (policy > 5)
        return JM_NVML_ERROR_NOT_SUPPORTED;
    violation->reference_us = (unsigned long long)unix_us();
    return read_u64(card_of(device), violations[policy], 1e9, &violation->violation_ns);
}

static enum jm_nvml_result read_ecc(const json_t *card, bool uncorrected, unsigned long long *count)
{
    return read_u64(card, uncorrected ? "ecc_double_bit_errors" : "ecc_single_bit_errors", 1,
                    count);
}

enum jm_nvml_result nvmlDeviceGetTotalEccErrors(struct jm_nvml_device *device, unsigned type,
                                                unsigned counter, unsigned long long *count)
{
    ENTER(device);
    return counter ? JM_NVML_ERROR_NOT_SUPPORTED : read_ecc(card_of(device), type == 1, count);
}

enum jm_nvml_result nvmlDeviceGetPcieThroughput(struct jm_nvml_device *device, unsigned direction,
                                                unsigned *kibibytes_per_s)
{
    ENTER(device);
    log_call("blocked");
    sleep_for(0.02);
    return read_u32(card_of(device), direction ? "pcie_rx_bytes_per_s" : "pcie_tx_bytes_per_s",
                    1.0 / 1024, kibibytes_per_s);
}

static enum jm_nvml_result read_field(const json_t *card, struct jm_nvml_field *field)
{
    unsigned id = field->id;
    /* The rest of a narrow value is left as rubbish, as a driver may leave it. */
    field->value.u64 = 0xdeadbeefdeadbeef;
    field->type = id == 82 || id == 94 ? JM_NVML_VALUE_TYPE_UNSIGNED_INT
                                       : JM_NVML_VALUE_TYPE_UNSIGNED_LONG_LONG;
    if (id == 3 || id == 4)
        return read_ecc(card, id == 4, &field->value.u64);
    if (id >= 74 && id <= 79)
        return read_u64(card, violations[id - 74], 1e9, &field->value.u64);
    if (id == 82 || id == 94)
        return read_u32(card, id == 82 ? "mem_temp_c" : "pcie_replays", 1, &field->value.u32);
    return id == 83 ? read_energy(card, &field->value.u64) : JM_NVML_ERROR_NOT_SUPPORTED;
}

enum jm_nvml_result nvmlDeviceGetFieldValues(struct jm_nvml_device *device, int count,
                                             struct jm_nvml_field *fields)
{
    ENTER(device);
    json_t *card = card_of(device);
    for (int i = 0; i < count; i++) {
        fields[i].time_us = unix_us();
        fields[i].result = read_field(card, &fields[i]);
    }
    return JM_NVML_SUCCESS;
}
