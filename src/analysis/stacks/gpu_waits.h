/*
 * How long one GPU idled at each spot of the process that drives it, as bounds. CUDA is
 * asynchronous, so a thread in the loader does not prove an idle GPU. docs/stacks.md has the
 * method. All zeros is empty.
 */
#ifndef JM_ANALYSIS_STACKS_GPU_WAITS_H
#define JM_ANALYSIS_STACKS_GPU_WAITS_H

#include "analysis/stacks/spots.h"

struct jm_bounds {
    double min_s, max_s;
};

struct jm_spot_wait {
    int spot;
    /* In stalls: whole ticks in which the GPU was idle, and their edges. */
    struct jm_bounds stalled;
    struct jm_bounds at_startup;     /* the part of that before the GPU's first work */
    int64_t stalls, last_stall_tick; /* after that */
    /* In all other ticks: the time here, and the totals of the blocks of ticks that had some. */
    double host_s, blocks_s, blocks_idle_s;
    bool in_open_block;
};

struct jm_idle_tick {
    struct jm_spot_tick host;
    double idle_s;
};

struct jm_gpu_waits {
    JM_ARRAY(struct jm_spot_wait) list;
    struct jm_map index_by_spot; /* from 1 */
    int64_t ticks;
    bool has_worked;
    double unowned_idle_s;       /* since a process last drove it */
    int idle_ticks, busy_ticks;  /* in a row */
    struct jm_idle_tick held;    /* the last tick, which may turn out to be the edge of a stall */
    struct jm_spot_tick stall;   /* the last tick if it was in a stall; else its count is 0 */
    struct jm_spot_tick working; /* the latest with work before it, in it and after it */
    double block_s, block_idle_s;
    int block_ticks;
};

/* `host` has a count of 0 while no known process drives the GPU. `idle` is a share of the tick. */
void jm_gpu_waits_add(struct jm_gpu_waits *waits, const struct jm_spots *spots,
                      const struct jm_spot_tick *host, double idle);
/* A process has come to the GPU, and this is where it spent its time until then. */
void jm_gpu_waits_add_arrival(struct jm_gpu_waits *waits, const jm_spot_times *times);
struct jm_bounds jm_gpu_wait_bounds(const struct jm_gpu_waits *waits,
                                    const struct jm_spot_wait *wait);
void jm_gpu_waits_free(struct jm_gpu_waits *waits);

#endif
