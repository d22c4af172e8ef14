/* What a cgroup has counted, as the job's metrics. */
#ifndef JM_HOST_CGROUP_FIGURES_H
#define JM_HOST_CGROUP_FIGURES_H

#include "host/cgroup/cgroup.h"

/* Starts as all zeros. */
struct jm_cgroup_figures {
    bool started;
    bool counts_past;                             /* counters are taken as they are */
    struct jm_value at_start[JM_JOB_METRICS_END]; /* a job's counters start from 0 */
    bool lacking[JM_JOB_METRICS_END];             /* no folder had it, so it is not tried again */
};

/* Overwrites the values that the cgroup has, CPU time and memory among them. */
void jm_cgroup_sample(const struct jm_cgroup *cgroup, struct jm_cgroup_figures *figures,
                      struct jm_sample *job);

#endif
