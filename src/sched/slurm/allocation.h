/* What Slurm gave a job on this node, as the job's variables tell it. */
#ifndef JM_SCHED_SLURM_ALLOCATION_H
#define JM_SCHED_SLURM_ALLOCATION_H

#include "host/proc/procfs.h"
#include "sched/allocation.h"

/* The variables that describe the job as a whole, which a step's own would hide. Ends with NULL. */
extern const char *const jm_slurm_job_variables[];

/* Slurm tells the start and the end since 23.02. */
struct jm_allocation jm_slurm_allocation_of(const struct jm_procfs *procfs, pid_t pid);

/* The entry at `index` of a list such as "4(x2),1"; 0 past its end. */
int jm_slurm_count_at(const char *counts, int64_t index);

/* A variable of this process as a number; -1 if it is unset or is none. */
int64_t jm_slurm_number(const char *name);

struct jm_slurm_gpu_count {
    int count;
    char type[32]; /* with a colon after it; may be empty */
};

/* What that many of this process's job's tasks get. 0 unless the job asked for GPUs by the task. */
struct jm_slurm_gpu_count jm_slurm_gpus_for_tasks(int tasks);

void jm_slurm_describe(const struct jm_procfs *procfs, pid_t pid, struct jm_scheduler_job *job);

#endif
