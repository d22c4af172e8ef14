/*
 * The series of each GPU. A slow driver's reply can miss a tick, so the last readings stand until
 * the driver is known to have failed, or they grow stale.
 */
#ifndef JM_SERVE_GPU_SERIES_H
#define JM_SERVE_GPU_SERIES_H

#include "export/prometheus.h"
#include "model/state.h"

struct jm_gpu_health {
    bool up, reports_xids;
    int64_t xids, last_xid;
};

/* One process on one GPU. */
struct jm_gpu_tenant {
    int gpu;
    char job_id[JM_JOB_ID_BYTES]; /* empty outside a job */
    int uid, pid;                 /* the latter is 0 if /proc does not show it */
    struct jm_value values[JM_GPU_PROCESS_METRICS_END];
};

/* Starts as all zeros. */
struct jm_gpu_series {
    bool fresh;
    int64_t sampled_ms;
    JM_ARRAY(struct jm_prometheus_row) rows; /* by GPU id, as is the next */
    JM_ARRAY(struct jm_gpu_health) health;
    JM_ARRAY(struct jm_gpu_tenant) tenants;
};

void jm_gpu_series_take_event(struct jm_gpu_series *series, const struct jm_event *event);

/* At the end of each tick. */
void jm_gpu_series_update(struct jm_gpu_series *series, const struct jm_state *state,
                          int64_t stale_ms);

void jm_gpu_series_write(const struct jm_gpu_series *series, const struct jm_state *state,
                         struct jm_buffer *out);

/* Whether a GPU has its activity from `tier`; then `up` says whether all that do are getting it. */
bool jm_gpu_series_uses_counters(const struct jm_gpu_series *series, const struct jm_state *state,
                                 const char *tier, bool *up);

void jm_gpu_series_free(struct jm_gpu_series *series);

#endif
