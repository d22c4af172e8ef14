/* Merges the hits of one rule, on any of a job's GPUs and nodes, into one finding. */
#ifndef JM_ANALYSIS_FINDINGS_MERGE_H
#define JM_ANALYSIS_FINDINGS_MERGE_H

#include "analysis/findings/diagnosis.h"
#include "analysis/findings/result.h"

/* A place where a rule fired: a GPU, a node if `gpu` is NULL, or the job if both are NULL. */
struct jm_hit {
    const struct jm_summary *node;
    const struct jm_gpu *gpu;
    struct jm_result result;
    bool described; /* in full, or by another hit */
};

struct jm_hits {
    JM_ARRAY(struct jm_hit) list; /* in order of node and GPU */
};

/*
 * Fills in the finding's text, costs and GPUs. It describes up to `in_full` of the costliest hits
 * on GPUs, and as many on nodes, and only names the rest. False when memory ran out.
 */
bool jm_merge_hits(const struct jm_job *job, struct jm_hits *hits, size_t in_full,
                   struct jm_finding *finding);

#endif
