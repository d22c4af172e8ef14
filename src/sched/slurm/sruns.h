/*
 * The sruns among a job's processes. Slurm tells each task the port that its srun listens on, so
 * those ports say which steps a command started, without a word to the controller or to the job.
 */
#ifndef JM_SCHED_SLURM_SRUNS_H
#define JM_SCHED_SLURM_SRUNS_H

#include "host/proc/process_table.h"

enum {
    JM_MAX_SRUN_PORTS = 12
};

/* One srun's claim to the step that it starts. */
struct jm_srun {
    pid_t pid;        /* on its own node */
    int64_t start_ms; /* by this node's recording */
    int ports[JM_MAX_SRUN_PORTS];
    int port_count;
    bool elsewhere; /* it runs on another node, so this one is told of it */
    bool ended;
    bool news;  /* its ports have changed or it has ended; for whoever passes that on to clear */
    bool found; /* its step has been found on this node */
    uint64_t sockets;   /* a digest of them, to see a change by */
    int64_t changed_ms; /* when they last did */
};

/* Starts as all zeros. */
struct jm_sruns {
    JM_ARRAY(struct jm_srun) list;
    int64_t changed_ms; /* when one last came, went or opened a port */
    bool passed_on;     /* then one that has ended stays until its `news` is cleared */
};

/* After a round of the table. */
void jm_sruns_update(struct jm_sruns *sruns, const struct jm_process_table *table, int64_t time_ms);

/* Takes in, or replaces, one on another node. */
void jm_sruns_tell(struct jm_sruns *sruns, const struct jm_srun *srun, int64_t time_ms);

/* While it waits for resources an srun listens on one port; it opens more to launch its step. */
static inline bool jm_srun_has_launched(const struct jm_srun *srun)
{
    return srun->port_count > 1;
}

bool jm_is_srun(const struct jm_host_process *process);

#endif
