/* What Slurm gave a job on this node, as the job's variables tell it. */
#ifndef JM_SCHED_SLURM_ALLOCATION_H
#define JM_SCHED_SLURM_ALLOCATION_H

#include "host/proc/procfs.h"

/* 0 means unknown. */
struct jm_slurm_allocation {
    int nodes;       /* of the whole job */
    bool holds_node; /* this node is one of them, and not one that salloc was called on */
    int cpus, tasks;
    int64_t memory_bytes;
    int64_t start_unix_s, end_unix_s; /* told since Slurm 23.02 */
};

/* The variables that describe the job as a whole, which a step's own would hide. Ends with NULL. */
extern const char *const jm_slurm_job_variables[];

/* From the environment of `pid`, or with 0 from this process's. */
struct jm_slurm_allocation jm_slurm_allocation_of(const struct jm_procfs *procfs, pid_t pid);

/* The entry at `index` of a list such as "4(x2),1"; 0 past its end. */
int jm_slurm_count_at(const char *counts, int64_t index);

/* A variable of this process as a number; -1 if it is unset or is none. */
int64_t jm_slurm_number(const char *name);

#endif
