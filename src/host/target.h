/* A target decides which processes belong to the job. */
#ifndef JM_HOST_TARGET_H
#define JM_HOST_TARGET_H

#include <sys/types.h>

#include "model/record.h"

struct jm_target {
    enum jm_target_kind kind;
    pid_t pid;             /* JM_TARGET_PID and JM_TARGET_COMMAND: the root of the tree */
    const char *cgroup;    /* JM_TARGET_CGROUP: a folder, or a path as /proc/PID/cgroup gives it */
    const char *slurm_job; /* JM_TARGET_SLURM_JOB */
};

#endif
