/* The list of --gpus: indices, and UUIDs or their beginnings, with commas between. */
#ifndef JM_GPU_SELECTION_H
#define JM_GPU_SELECTION_H

#include "gpu/backend.h"

/*
 * Frees the devices that the list leaves out, and renumbers the rest. A board brings all its
 * instances along, and an instance its board, for power and temperature. An entry that names no
 * GPU, or several, gives a warning event.
 */
void jm_gpu_select(jm_gpu_devices *devices, const char *list, struct jm_sink *sink);

#endif
