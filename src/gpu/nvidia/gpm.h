/* Activity counters through NVML's GPM, which Hopper and newer have. */
#ifndef JM_GPU_NVIDIA_GPM_H
#define JM_GPU_NVIDIA_GPM_H

#include "gpu/nvidia/nvml.h"

struct jm_device;

/* It starts as all zeros. */
struct jm_gpm {
    bool usable;
    enum jm_nvml_result failure; /* of the last attempt */
    struct jm_nvml_gpm_sample *older, *newer;
    int64_t older_ns; /* 0 while `older` holds no sample */
    struct jm_gpu_reading readings[JM_GPU_METRICS_END];
};

/* Finds out whether the device has GPM for this user, and takes the first sample. */
void jm_gpm_start(struct jm_device *device);

/* Updates `gpm.readings`. `query` is room to work in; it starts as all zeros. */
void jm_gpm_read(struct jm_device *device, struct jm_nvml_gpm_query *query);

#endif
