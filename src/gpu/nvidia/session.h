/* Reads every device once for each request, and turns what it finds into records. */
#ifndef JM_GPU_NVIDIA_SESSION_H
#define JM_GPU_NVIDIA_SESSION_H

#include "model/record.h"

struct jm_gpu_session;

struct jm_gpu_options {
    const char *gpus; /* NULL for all */
    const char *dcgm; /* an address, "embedded" or "off"; NULL tries the local engine */
    bool no_counters;
};

/*
 * Touches no driver yet. NULL when memory ran out. A session lasts until the process exits: its
 * threads may be stuck in the driver, so nothing of it is ever freed.
 */
struct jm_gpu_session *jm_gpu_session_open(const struct jm_gpu_options *options,
                                           struct jm_sink *sink);

/* Starts the driver. If there are no GPU figures to be had, says why, ends the stream and fails. */
bool jm_gpu_session_start(struct jm_gpu_session *session);

/* Sends what has changed about the devices, their events, and one tick. */
void jm_gpu_session_tick(struct jm_gpu_session *session);

/* Leaves DCGM as it was found, in bounded time. Safe from another thread, whatever is stuck. */
void jm_gpu_session_stop(struct jm_gpu_session *session);

#endif
