/* Makes one finding of all that one rule claims about a job's GPUs and nodes. */
#ifndef JM_ANALYSIS_FINDINGS_GATHER_H
#define JM_ANALYSIS_FINDINGS_GATHER_H

#include "analysis/findings/case.h"

/* About a GPU; with no GPU, about a node; with neither, about the job. */
struct jm_charge {
    const struct jm_summary *node;
    const struct jm_gpu *gpu;
    struct jm_claim claim;
    bool told; /* in full; set by jm_gather */
};

/*
 * Fills in all but the id and title, from charges in order of node and GPU. The costliest `told`
 * about GPUs, and about nodes, are given in full; the rest by name. False when memory ran out.
 */
bool jm_gather(const struct jm_job *job, struct jm_charge *charges, size_t count, size_t told,
               struct jm_finding *finding);

#endif
