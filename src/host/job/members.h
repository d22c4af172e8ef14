/* Which processes and which cgroup are the target's, round by round. */
#ifndef JM_HOST_JOB_MEMBERS_H
#define JM_HOST_JOB_MEMBERS_H

#include "host/cgroup/cgroup.h"
#include "host/proc/descendants.h"
#include "sched/slurm/steps.h"

struct jm_members {
    struct jm_target target;
    struct jm_process_table *table;
    struct jm_descendants descendants;
    struct jm_cgroup cgroup; /* the folders that hold the job and nobody else who works */
    bool cgroup_is_target;   /* then its CPU time and memory are the job's */
    struct jm_slurm_steps slurm;
    struct jm_limits limits;
    int64_t root_start_ticks;
    bool ended;
    bool missed; /* a named pid ended before the first round, so nothing is known of it */
};

/* Checks that the target exists and can be read. Close it also after a failure. */
int jm_members_open(struct jm_members *members, const struct jm_target *target,
                    struct jm_process_table *table, struct jm_error *error);
void jm_members_close(struct jm_members *members);

/* Between the reading and the settling of the table: adds new members, and sets `ended`. */
void jm_members_update(struct jm_members *members, int64_t time_ms);

/* Whether a process that is not in the table belongs, having appeared since the update. */
bool jm_members_include(const struct jm_members *members, pid_t pid);

/* The command or pid that was named; NULL if there is none, or it is gone. */
struct jm_host_process *jm_members_root(const struct jm_members *members);

/* Whether that one has ended, looking now. */
bool jm_members_root_ended(const struct jm_members *members);

#endif
