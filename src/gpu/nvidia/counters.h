/* Chooses where each device's activity comes from: GPM, else DCGM, else nowhere, and says why. */
#ifndef JM_GPU_NVIDIA_COUNTERS_H
#define JM_GPU_NVIDIA_COUNTERS_H

#include "gpu/nvidia/dcgm.h"
#include "gpu/nvidia/device.h"

struct jm_counters {
    bool off;
    struct jm_dcgm *dcgm; /* NULL when it is not to be used */
    struct jm_nvml_gpm_query query;
};

void jm_counters_init(struct jm_counters *counters, const struct jm_gpu_options *options);

/* Starts GPM on a device that has none running, or else hands the device to DCGM. */
void jm_counters_choose(struct jm_counters *counters, struct jm_nvidia_device *device);

/* Updates the device's activity readings, `info.counters`, and `counters_problem`. */
void jm_counters_read(struct jm_counters *counters, struct jm_nvidia_device *device);

#endif
