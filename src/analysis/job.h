/* A job: the summaries of its nodes. */
#ifndef JM_ANALYSIS_JOB_H
#define JM_ANALYSIS_JOB_H

#include "analysis/summary.h"

/* A view: whoever folded the summaries owns them. */
struct jm_job {
    struct jm_summary *const *nodes; /* in order of name */
    size_t node_count;
};

#endif
