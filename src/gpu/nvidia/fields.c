#include "gpu/nvidia/fields.h"

static const struct field {
    enum jm_metric metric;
    unsigned id;
    double per_unit;
} fields[] = {
    {JM_GPU_ENERGY, JM_NVML_FI_DEV_TOTAL_ENERGY_CONSUMPTION, 1e3},
    {JM_GPU_MEM_TEMP, JM_NVML_FI_DEV_MEMORY_TEMP, 1},
    {JM_GPU_ECC_SINGLE_BIT, JM_NVML_FI_DEV_ECC_SBE_VOL_TOTAL, 1},
    {JM_GPU_ECC_DOUBLE_BIT, JM_NVML_FI_DEV_ECC_DBE_VOL_TOTAL, 1},
    {JM_GPU_PCIE_REPLAYS, JM_NVML_FI_DEV_PCIE_REPLAY_COUNTER, 1},
    {JM_GPU_POWER_VIOLATION, JM_NVML_FI_DEV_PERF_POLICY_POWER, 1e9},
    {JM_GPU_THERMAL_VIOLATION, JM_NVML_FI_DEV_PERF_POLICY_THERMAL, 1e9},
    {JM_GPU_SYNC_BOOST_VIOLATION, JM_NVML_FI_DEV_PERF_POLICY_SYNC_BOOST, 1e9},
    {JM_GPU_BOARD_LIMIT_VIOLATION, JM_NVML_FI_DEV_PERF_POLICY_BOARD_LIMIT, 1e9},
    {JM_GPU_LOW_UTILIZATION_VIOLATION, JM_NVML_FI_DEV_PERF_POLICY_LOW_UTILIZATION, 1e9},
    {JM_GPU_RELIABILITY_VIOLATION, JM_NVML_FI_DEV_PERF_POLICY_RELIABILITY, 1e9},
};

static struct jm_gpu_reading reading_of(const struct field *field, const struct jm_nvml_field *got)
{
    switch (got->type) {
    case JM_NVML_VALUE_TYPE_DOUBLE:
        return jm_gpu_number(field->metric, got->value.real / field->per_unit);
    case JM_NVML_VALUE_TYPE_SIGNED_INT:
        return jm_gpu_number(field->metric, got->value.i32 / field->per_unit);
    case JM_NVML_VALUE_TYPE_SIGNED_LONG_LONG:
        return jm_gpu_number(field->metric, (double)got->value.i64 / field->per_unit);
    case JM_NVML_VALUE_TYPE_UNSIGNED_INT:
        return jm_nvml_integer(field->metric, jm_nvml_widen(got->value.u32), field->per_unit);
    case JM_NVML_VALUE_TYPE_UNSIGNED_LONG:
    case JM_NVML_VALUE_TYPE_UNSIGNED_LONG_LONG:
        return jm_nvml_integer(field->metric, got->value.u64, field->per_unit);
    default:
        return jm_gpu_impossible();
    }
}

void jm_fields_read(struct jm_device *device, const struct jm_turn *turn, bool *answered)
{
    struct jm_nvml_field values[JM_COUNT_OF(fields)];
    for (size_t i = 0; i < JM_COUNT_OF(fields); i++)
        values[i] = (struct jm_nvml_field){.id = fields[i].id, .result = JM_NVML_ERROR_UNKNOWN};
    enum jm_nvml_result overall =
        device->board ? JM_NVML_ERROR_NOT_SUPPORTED
                      : JM_NVML_CALL(device->nvml->nvmlDeviceGetFieldValues, device->handle,
                                     (int)JM_COUNT_OF(fields), values);
    device->lost = overall == JM_NVML_ERROR_GPU_IS_LOST;
    for (size_t i = 0; i < JM_COUNT_OF(fields); i++) {
        enum jm_metric metric = fields[i].metric;
        enum jm_nvml_result result = overall ? overall : values[i].result;
        answered[metric] = result == JM_NVML_SUCCESS;
        if (answered[metric])
            device->readings[metric] = reading_of(&fields[i], &values[i]);
        else if (device->board)
            device->readings[metric] = jm_gpu_missing(JM_UNSUPPORTED, JM_REASON_ON_THE_BOARD);
        else if (turn->slow || jm_metrics[metric].cost != JM_COST_SLOW)
            device->readings[metric] = jm_nvml_failure(result);
    }
}
