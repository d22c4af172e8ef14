/*
 * A target's share of a Slurm job on this node. Slurm's tasks are not the children of whoever asked
 * for them, so they are adopted into the process table here.
 *
 * A step leaves no account behind, and what its tasks use after the last look is lost. So a young
 * step is also looked at between ticks, at pauses that are a small share of its age.
 */
#ifndef JM_SCHED_SLURM_STEPS_H
#define JM_SCHED_SLURM_STEPS_H

#include "sched/slurm/allocation.h"
#include "sched/slurm/processes.h"
#include "sched/slurm/sruns.h"

struct jm_slurm_step {
    char id[16];
    int64_t start_ms;
    int64_t cgroup_cpu_ns; /* -1 where there is no such count */
    bool present;
};

/* Starts as all zeros, which is how it stays outside Slurm. */
struct jm_slurm_steps {
    bool active;
    bool whole_job; /* else only the steps of `sruns`, and the trees given to jm_slurm_adopt */
    pid_t example;  /* a process whose variables describe the job; 0 for this one */
    struct jm_slurm_allocation allocation;
    struct jm_slurm_census census;
    struct jm_sruns sruns;
    JM_ARRAY(struct jm_slurm_step) steps; /* those adopted that still run */
    bool adopted;                         /* anything, ever */
    bool shared;                          /* others are at work in the allocation too */
    bool job_ended;
    int64_t shared_checked_ms;

    /* The adopted's CPU time by a count that misses nothing; NULL and 0 while there is none. */
    const char *cpu_source;
    int64_t cpu_ns, stolen_cpu_ns;
    bool lacks_cgroup_cpu;
    int64_t peak_rss_kib; /* the highest that a reaper has told of */
    int64_t v1_oom_kills; /* -1 where they are not counted that way */
};

/* `job` is an id, or NULL for the job that this process runs in, if any. */
int jm_slurm_steps_open(struct jm_slurm_steps *slurm, const struct jm_process_table *table,
                        const char *mount, const char *job, struct jm_error *error);
void jm_slurm_steps_close(struct jm_slurm_steps *slurm);

/* Within a round of the table, once the descendants of its members have been found. */
void jm_slurm_steps_update(struct jm_slurm_steps *slurm, struct jm_process_table *table,
                           int64_t time_ms);

/* Makes the descendants of `reaper` members, and what it reaps from now on the job's. */
struct jm_host_process *jm_slurm_adopt(struct jm_slurm_steps *slurm, struct jm_process_table *table,
                                       pid_t reaper);

/* Whether steps are running or about to. */
bool jm_slurm_steps_running(const struct jm_slurm_steps *slurm);

/* How long after `time_ms` the next look is due. */
int64_t jm_slurm_steps_pause_ms(const struct jm_slurm_steps *slurm, int64_t time_ms);

/* Puts the allocation into limits that hold how many nodes are recorded. */
void jm_slurm_steps_limit(const struct jm_slurm_steps *slurm, struct jm_limits *limits);

#endif
