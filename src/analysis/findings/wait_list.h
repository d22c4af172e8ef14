/* Where GPUs waited: one GPU's waits for the rules, and the job's for the report. */
#ifndef JM_ANALYSIS_FINDINGS_WAIT_LIST_H
#define JM_ANALYSIS_FINDINGS_WAIT_LIST_H

#include "analysis/findings/facts.h"

enum jm_wait_phase {
    JM_AT_STARTUP,
    JM_AFTER_STARTUP
};

/* The sum of one GPU's waits in an activity, with the place and the stalls of the longest. */
struct jm_wait jm_gpu_wait_in(const struct jm_gpu_facts *gpu, enum jm_activity activity,
                              enum jm_wait_phase phase);
/* One GPU's longest wait at any one line. */
struct jm_wait jm_longest_wait(const struct jm_gpu_facts *gpu, enum jm_wait_phase phase);
/* Whether the bounds are so close that one figure stands for both. */
bool jm_bounds_meet(struct jm_bounds bounds);

/* False when memory ran out. */
bool jm_list_waits(const struct jm_facts *facts, jm_wait_list *list);
/* Where the data loaders' workers were seen most often; no place if they never were. */
struct jm_place jm_worker_place(const struct jm_job *job);

#endif
