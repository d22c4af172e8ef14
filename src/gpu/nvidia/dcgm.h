/* Activity counters through DCGM, on a thread of their own, for the cards that lack GPM. */
#ifndef JM_GPU_NVIDIA_DCGM_H
#define JM_GPU_NVIDIA_DCGM_H

#include "gpu/nvidia/device.h"

struct jm_dcgm;

/* Loads nothing yet. A NULL address means the local engine. NULL when memory ran out. */
struct jm_dcgm *jm_dcgm_open(const char *address);

/* The thread that reads the devices added to it, and posts to their `from_dcgm`. */
struct jm_background *jm_dcgm_reader(struct jm_dcgm *dcgm);

/* What keeps DCGM from reading the device; NULL if nothing does, or nothing is known yet. */
const struct jm_counters_problem *jm_dcgm_problem(struct jm_dcgm *dcgm,
                                                  const struct jm_nvidia_device *device);

#endif
