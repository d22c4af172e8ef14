/* The metrics that NVML gives as field values, many in one call. */
#ifndef JM_GPU_NVIDIA_FIELDS_H
#define JM_GPU_NVIDIA_FIELDS_H

#include "gpu/nvidia/device.h"

/* Updates `readings` and `lost`, and marks in `answered` the metrics that it has got. */
void jm_fields_read(struct jm_device *device, const struct jm_turn *turn, bool *answered);

#endif
