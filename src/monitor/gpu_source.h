/* GPU readings for each tick, from a worker that may be slow, hang or crash. */
#ifndef JM_MONITOR_GPU_SOURCE_H
#define JM_MONITOR_GPU_SOURCE_H

#include "monitor/gpu_reply.h"
#include "monitor/monitor.h"
#include "monitor/worker.h"

struct jm_gpu_source {
    struct jm_worker worker;
    struct jm_gpu_reply_reader reader;
    bool persistent; /* it never gives up */
    bool given_up;   /* this node has no GPU figures to give */
    bool answered;   /* the latest worker has got past the driver's start */
    bool mourned;    /* the end of the latest worker has been dealt with */
    bool in_gap;     /* and the stream was told */
    bool delivered;  /* some samples, at some time */
    int failures;    /* in a row */
    int64_t started_ns, restart_ns;
    struct jm_error start_error;
};

void jm_gpu_source_init(struct jm_gpu_source *source, const struct jm_monitor_options *options,
                        const struct jm_job_gpus *job_gpus, struct jm_gpu_pids *pids,
                        struct jm_sink *sink);

/* At the start of a tick: starts a worker if one is due, and asks it. */
void jm_gpu_source_ask(struct jm_gpu_source *source);

/* How long after asking a reply is worth holding the tick for; 0 when none is to be expected. */
int64_t jm_gpu_source_patience_ns(const struct jm_gpu_source *source, int64_t interval_ns,
                                  bool last_tick);

/* Within the tick: sends the reply if it has come, or an event if it is overdue. */
void jm_gpu_source_emit(struct jm_gpu_source *source, int64_t time_ms, int64_t interval_ns,
                        bool last_tick);

void jm_gpu_source_free(struct jm_gpu_source *source);

#endif
