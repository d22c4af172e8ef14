/* Activity counters through NVML's GPM, which Hopper and newer have. */
#ifndef JM_GPU_NVIDIA_GPM_H
#define JM_GPU_NVIDIA_GPM_H

#include "gpu/nvidia/device.h"

/* Finds out whether the device has GPM for this user, and takes the first sample. */
void jm_gpm_start(struct jm_nvidia_device *device);

/* Updates `gpm.readings`. `query` is scratch space, which is too large to clear in each tick. */
void jm_gpm_read(struct jm_nvidia_device *device, struct jm_nvml_gpm_query *query);

#endif
