/* Each process's share of a device's time, from the driver's samples of the busy ones. */
#ifndef JM_GPU_NVIDIA_SHARES_H
#define JM_GPU_NVIDIA_SHARES_H

#include "gpu/nvidia/device.h"

/* Updates the utilisation of `users.present`, once that and the device's own have been read. */
void jm_shares_read(struct jm_device *device, int64_t now_ns);

#endif
