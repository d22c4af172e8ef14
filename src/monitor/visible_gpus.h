/* The GPUs that a process's environment chooses, for each vendor. */
#ifndef JM_MONITOR_VISIBLE_GPUS_H
#define JM_MONITOR_VISIBLE_GPUS_H

#include "gpu/vendor.h"
#include "host/proc/process_identity.h"

/* A list is empty where no variable makes a choice. */
struct jm_visible_gpus {
    char lists[JM_GPU_VENDOR_COUNT][512];
};

/* As for jm_process_variable. */
void jm_visible_gpus_read(struct jm_visible_gpus *visible, const struct jm_procfs *procfs,
                          pid_t pid);

/* Adds the entries that it lacks. `more` need not be trusted. */
void jm_visible_gpus_add(struct jm_visible_gpus *visible, struct jm_visible_gpus more);

#endif
