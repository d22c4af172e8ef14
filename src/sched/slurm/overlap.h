/* The srun command that puts a recorder on each of a job's nodes, beside the job's own steps. */
#ifndef JM_SCHED_SLURM_OVERLAP_H
#define JM_SCHED_SLURM_OVERLAP_H

#include "monitor/monitor.h"
#include "sched/slurm/line.h"

struct jm_overlap {
    int nodes;           /* all the job's */
    const char *without; /* the one of them that has a recorder already; may be NULL */
    const char *job_key;
    const char *output; /* may be NULL */
    const struct jm_monitor_options *options;
};

/* Starts it on the line. Returns 0 or an errno. */
int jm_slurm_overlap(struct jm_slurm_line *line, const struct jm_overlap *overlap);

#endif
