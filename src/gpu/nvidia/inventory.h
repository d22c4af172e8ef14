/* Finds the boards and their MIG instances, and keeps those that were asked for. */
#ifndef JM_GPU_NVIDIA_INVENTORY_H
#define JM_GPU_NVIDIA_INVENTORY_H

#include "gpu/nvidia/device.h"

/* It starts as all zeros. */
struct jm_inventory {
    struct jm_nvml nvml;
    JM_ARRAY(struct jm_device *) devices; /* indexed by id; the boards come first */
    size_t board_count;
};

/*
 * Loads the driver. `wanted` is the list of --gpus, or NULL for all; an entry that names no single
 * GPU gives a warning event.
 */
enum jm_driver_state jm_inventory_open(struct jm_inventory *inventory, const char *wanted,
                                       struct jm_sink *sink, struct jm_error *error);

/* Looks again at how a board is divided, which an admin can change at any time. */
void jm_inventory_survey(struct jm_inventory *inventory, struct jm_device *board);

#endif
