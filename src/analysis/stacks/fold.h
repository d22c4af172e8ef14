/* What one node's stacks add up to, in bounded memory. All zeros is empty. */
#ifndef JM_ANALYSIS_STACKS_FOLD_H
#define JM_ANALYSIS_STACKS_FOLD_H

#include "analysis/stacks/gpu_waits.h"
#include "analysis/stacks/ranks.h"
#include "analysis/tick.h"

struct jm_gpu_driver {
    struct jm_gpu_waits waits;
    int process; /* of the rank that drove it last; meaningless until `has_rank` */
    bool has_rank;
};

struct jm_stacks_fold {
    struct jm_spots spots;
    JM_ARRAY(struct jm_rank) ranks;
    JM_ARRAY(struct jm_gpu_driver) gpus; /* indexed by id */
    struct jm_mean worker_cores;         /* of a loader's worker while it was fetching */
    struct jm_python unread;             /* the first process with a problem, if it has one */
    int unread_pid;
};

/* At the end of each tick: the ranks first, and then each of the job's GPUs whose load was read. */
void jm_stacks_fold_ranks(struct jm_stacks_fold *fold, const struct jm_state *state,
                          double seconds);
void jm_stacks_fold_gpu(struct jm_stacks_fold *fold, const struct jm_gpu_state *gpu, double idle,
                        double seconds);
void jm_stacks_fold_python(struct jm_stacks_fold *fold, const struct jm_state *state,
                           const struct jm_python *python);

/* The rank that drove the GPU last, or NULL. */
const struct jm_rank *jm_rank_on_gpu(const struct jm_stacks_fold *fold, int gpu);
void jm_stacks_fold_free(struct jm_stacks_fold *fold);

#endif
