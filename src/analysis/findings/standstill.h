/*
 * The periods in which nothing on a node made progress: no GPU did real work, no rank moved, and
 * the job neither computed nor moved data. Whether one is a hang is judged in hang.c. All zeros is
 * empty.
 */
#ifndef JM_ANALYSIS_FINDINGS_STANDSTILL_H
#define JM_ANALYSIS_FINDINGS_STANDSTILL_H

#include "analysis/findings/fold_gpu.h"
#include "analysis/stacks/fold.h"

/* One rank during a standstill. */
struct jm_waiter {
    int pid, number, gpu;
    int frame;
    int worker_frame, worker_pid; /* of a loader's worker that is stuck; else 0 */
    bool is_victim;               /* it waits for other ranks */

    bool has_ended;
};

struct jm_standstill {
    double start_s, end_s;
    int64_t ticks;
    bool waits_for_something; /* rather than just having nothing to do */
    bool work_followed;
    bool counts_stopped;
    JM_ARRAY(struct jm_waiter) waiters;
    JM_ARRAY(struct jm_period) gpus; /* indexed by id */
};

struct jm_standstills {
    struct jm_standstill current;    /* its ticks are 0 while there is progress */
    struct jm_standstill past;       /* the one that is most likely to matter */
    double spare_cpu_s, spare_bytes; /* beyond what a waiting job uses, since the last progress */
    int working_ticks;               /* since `past` */
    double host_work_s;     /* when a rank was last at work that others would have to wait for */
    int64_t counting_ticks; /* in which the job counted work */
    uint8_t counting_ticks_in[JM_MAX_MARKS]; /* of those, up to a few, the ones in each phase */
    double counted_s, longest_count_gap_s;   /* when the latest was, and the longest wait for one */
    bool in_phase_without_counts;
    double left_phase_s; /* when the job last left such a phase */
};

void jm_standstills_add_tick(struct jm_standstills *standstills, const struct jm_state *state,
                             const struct jm_gpu_fold *gpus, const struct jm_stacks_fold *stacks,
                             double seconds);
void jm_standstills_free(struct jm_standstills *standstills);

static inline double jm_standstill_seconds(const struct jm_standstill *standstill)
{
    return standstill->end_s - standstill->start_s;
}

/* How long a pause must be to count as a hang although work followed it. */
double jm_passing_hang_s(const struct jm_header *header);

#endif
