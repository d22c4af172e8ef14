/* What one node's GPUs did during each phase, and when work was counted. All zeros is empty. */
#ifndef JM_ANALYSIS_MARK_SUMS_H
#define JM_ANALYSIS_MARK_SUMS_H

#include "analysis/amounts.h"
#include "model/state.h"

/* Of the job's own GPUs, summed over them. */
enum jm_use {
    JM_USE_ENERGY_J,
    JM_USE_METERED_S, /* the time with known energy */
    JM_USE_BUSY_S,
    JM_USE_SEEN_S, /* the time with known utilisation */
    JM_USE_COUNT
};

struct jm_mark_sum {
    struct jm_amounts over_time; /* seconds, or units of work */
    double use[JM_USE_COUNT];
    double in_shared_ticks_s; /* of a phase: its time in ticks that it did not fill */
};

struct jm_mark_sums {
    JM_ARRAY(struct jm_mark_sum) marks;  /* as in the state */
    struct jm_amounts use[JM_USE_COUNT]; /* for phases that only another node has marked */
};

/* False when memory ran out. */
bool jm_mark_sums_add_tick(struct jm_mark_sums *sums, const struct jm_state *state,
                           const double *use);
void jm_mark_sums_free(struct jm_mark_sums *sums);

#endif
