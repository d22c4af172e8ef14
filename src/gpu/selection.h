/* The list of --gpus: indices, and UUIDs or their beginnings, with commas between. */
#ifndef JM_GPU_SELECTION_H
#define JM_GPU_SELECTION_H

#include "model/record.h"

/* An entry of the list, without the spaces around it. */
struct jm_selector {
    char text[128];
};

/* Takes the next entry that is not empty, and moves `list` past it. False at the end. */
bool jm_selector_next(const char **list, struct jm_selector *selector);

/* An index names a board, never one of its instances. */
bool jm_selector_names(const struct jm_selector *selector, const struct jm_gpu *gpu);

#endif
