/* Reads a device's ordinary metrics: all but its activity counters, PCIe rates and processes. */
#ifndef JM_GPU_NVIDIA_QUERIES_H
#define JM_GPU_NVIDIA_QUERIES_H

#include "gpu/nvidia/device.h"

/* Updates `readings`, `lost` and, once it is known, the size of memory in `info`. */
void jm_queries_read(struct jm_nvidia_device *device, const struct jm_gpu_turn *turn);

#endif
