/* The processes on a device, with their memory and utilisation. */
#ifndef JM_GPU_NVIDIA_PROCESSES_H
#define JM_GPU_NVIDIA_PROCESSES_H

#include "gpu/nvidia/device.h"

/* Adds them to `base.processes`. Needs the device's own utilisation to have been read. */
void jm_nvidia_read_processes(struct jm_nvidia_device *device, const struct jm_gpu_turn *turn);

#endif
