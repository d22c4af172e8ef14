/* A job's phases and counts of work, over all its nodes. A missing figure is NAN. */
#ifndef JM_ANALYSIS_JOB_MARKS_H
#define JM_ANALYSIS_JOB_MARKS_H

#include "analysis/job.h"

struct jm_phase {
    int64_t count;
    double duration_s, util_pct, energy_j;
    bool is_estimate; /* utilisation and energy: much of it shared its ticks with other phases */
};

struct jm_work {
    double total, per_s, energy_j_each; /* over the whole job */
};

/* A cursor over the names of one kind, in order of first use. Start it with the kind alone. */
struct jm_job_mark {
    enum jm_mark_kind kind;
    const struct jm_mark *mark;
    size_t node_at, next, found;
};
bool jm_job_next_mark(const struct jm_job *job, struct jm_job_mark *cursor);

/* The node on which it lasted longest gives its times. */
struct jm_phase jm_job_phase(const struct jm_job *job, const struct jm_mark *mark);
struct jm_work jm_job_work(const struct jm_job *job, const struct jm_mark *mark);

/* NULL if the node has no such mark. */
const struct jm_mark_sum *jm_mark_sum_on(const struct jm_summary *node, const struct jm_mark *mark);

#endif
