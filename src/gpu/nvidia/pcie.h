/* PCIe rates for boards whose counters give none. The call takes 20 ms, so a thread makes it. */
#ifndef JM_GPU_NVIDIA_PCIE_H
#define JM_GPU_NVIDIA_PCIE_H

#include "gpu/nvidia/device.h"

void jm_pcie_init(struct jm_background *reader);

/* Fills in the board's rates where they are missing, and has them read for later ticks. */
void jm_pcie_fill(struct jm_background *reader, struct jm_nvidia_device *board);

#endif
