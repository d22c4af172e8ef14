/*
 * A Slurm job's cgroup. Its name varies with the version and the site, but its steps are always
 * folders called step_*, so it is found as the parent of one.
 */
#ifndef JM_SCHED_SLURM_CGROUP_H
#define JM_SCHED_SLURM_CGROUP_H

#include "host/cgroup/cgroup.h"

/* Starts as all zeros. Each part is empty where Slurm keeps no such cgroup. */
struct jm_slurm_cgroup {
    struct jm_cgroup figures; /* the folders that count something */
    struct jm_cgroup listing; /* its first folder holds every process, even if it counts nothing */
    int64_t oom_kills, oom_kills_in_sight;
};

/* From the text of the /proc/PID/cgroup of any of the job's processes. */
void jm_slurm_cgroup_open(struct jm_slurm_cgroup *cgroup, const char *mount,
                          const char *membership);
void jm_slurm_cgroup_close(struct jm_slurm_cgroup *cgroup);

/* The ids that such a text spells out, as "42" and "batch". Empty where it does not. */
void jm_slurm_cgroup_job(const char *membership, char *job, size_t size);
void jm_slurm_cgroup_step(const char *membership, char *step, size_t size);

/* All the CPU time of a step's tasks so far; -1 if it is not counted, or the step is gone. */
int64_t jm_slurm_cgroup_step_cpu_ns(const struct jm_slurm_cgroup *cgroup, const char *step);

/*
 * Under v1 a kill shows only in the victim's own folder, which goes when its step ends, so this
 * keeps the count from call to call. -1 where the job has no v1 memory folder.
 */
int64_t jm_slurm_cgroup_v1_oom_kills(struct jm_slurm_cgroup *cgroup);

/* The step's own limit on memory, in bytes, if it is below the job's. Otherwise 0. */
int64_t jm_slurm_cgroup_step_limit(const struct jm_slurm_cgroup *cgroup, const char *step);

#endif
