/* Finds the boards and their MIG instances. */
#ifndef JM_GPU_NVIDIA_INVENTORY_H
#define JM_GPU_NVIDIA_INVENTORY_H

#include "gpu/nvidia/device.h"

enum jm_driver_status jm_nvidia_find_devices(struct jm_gpu_driver *driver,
                                             const struct jm_nvml *nvml, struct jm_error *error);

/* Looks again at how a board is divided, which an admin can change at any time. */
void jm_nvidia_find_instances(struct jm_nvidia_device *board);

#endif
