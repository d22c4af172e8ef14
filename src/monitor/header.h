/* The header of a live stream: who is recorded, where and when. */
#ifndef JM_MONITOR_HEADER_H
#define JM_MONITOR_HEADER_H

#include "host/proc/procfs.h"
#include "host/target.h"
#include "sched/scheduler.h"

/* Of the target's environment only the scheduler's and the GPUs' named variables are read. */
void jm_header_describe(struct jm_header *header, const struct jm_target *target,
                        const struct jm_procfs *procfs, int64_t start_unix_ms, int64_t interval_ms);

void jm_header_describe_whole_job(struct jm_header *header, const struct jm_tracked_job *job);

/* The scheduler's list of the GPUs of a target that is watched from outside. Else it is empty. */
void jm_target_allocated_gpus(const struct jm_target *target, const struct jm_procfs *procfs,
                              char *list, size_t size);

/* The process whose variables are the target's; JM_NONE for a node or a cgroup, which have none. */
pid_t jm_target_environment(const struct jm_target *target);

#endif
