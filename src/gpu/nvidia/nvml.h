/* Loads NVML, and translates its results and markers. */
#ifndef JM_GPU_NVIDIA_NVML_H
#define JM_GPU_NVIDIA_NVML_H

#include "gpu/backend.h"
#include "gpu/nvidia/nvml_abi.h"

/* A function that the driver lacks is NULL. */
struct jm_nvml {
#define JM_NVML_MEMBER(name, ...) enum jm_nvml_result (*(name))(__VA_ARGS__);
    JM_NVML_FUNCTIONS(JM_NVML_MEMBER)
};

#define JM_NVML_CALL(function, ...)                                                                \
    ((function) ? (function)(__VA_ARGS__) : JM_NVML_ERROR_FUNCTION_NOT_FOUND)

/* Loads and starts the library, for the life of the process. This can take seconds, or hang. */
enum jm_driver_status jm_nvml_load(struct jm_nvml *nvml, struct jm_error *error);

/* Words the error for a failure that leaves no GPU to read. */
enum jm_driver_status jm_nvml_explain(enum jm_nvml_result result, struct jm_error *error);

/* The missing reading that a failed call gives. */
struct jm_gpu_reading jm_nvml_failure(enum jm_nvml_result result);

/* Whether the call is unsupported or denied, so that asking again soon is pointless. */
bool jm_nvml_refused(enum jm_nvml_result result);

/* From the driver's integer, of which `per_unit` make one of the metric's unit. */
struct jm_gpu_reading jm_nvml_integer(enum jm_metric metric, unsigned long long integer,
                                      double per_unit);

/* Widens a 32-bit value, and with it the marker for one that is not available. */
static inline unsigned long long jm_nvml_widen(unsigned value)
{
    return value == ~0U ? ~0ULL : value;
}

#endif
