/*
 * One node's metrics over time, in bounded memory. Each tick is a column until the columns run
 * out; then neighbours merge, keeping their minimum, maximum and mean, so that a spike survives.
 */
#ifndef JM_ANALYSIS_SERIES_H
#define JM_ANALYSIS_SERIES_H

#include "model/state.h"

/* One metric over a stretch of time, in its unit; of a counter, per second. */
struct jm_point {
    float min, max, mean;
    float weight_ms; /* the time that was measured. 0 means missing */
};

/* The ticks from `first_ms` to `last_ms`, which describe the time after `start_ms`. */
struct jm_column {
    int64_t start_ms, first_ms, last_ms;
};

struct jm_series_options {
    bool wanted[JM_METRIC_COUNT]; /* of GPUs, the job and the node */
};

struct jm_series;

/* The nodes of a job share one budget of memory. NULL when memory ran out. */
struct jm_series *jm_series_open(const struct jm_series_options *options, size_t node_count);
void jm_series_close(struct jm_series *series);

/* Adds the tick that has just ended, which stands for `weight_ms`. False when memory ran out. */
bool jm_series_add_tick(struct jm_series *series, const struct jm_state *state, double weight_ms);

/* In order of time. Where one starts after the last has ended, nothing was recorded between. */
const struct jm_column *jm_series_columns(const struct jm_series *series, size_t *count);

/* A point per column, or NULL when no value came. `gpu` is an id, or JM_NONE for job and node. */
const struct jm_point *jm_series_track(const struct jm_series *series, int gpu,
                                       enum jm_metric metric);

/*
 * Merges a track into `points`, one for each of `targets`, which are in order and count time from
 * `offset_ms` before this node's start. Merging several tracks gives their mean and their range.
 */
void jm_series_resample(const struct jm_series *series, const struct jm_point *track,
                        int64_t offset_ms, const struct jm_column *targets, size_t count,
                        struct jm_point *points);

#endif
