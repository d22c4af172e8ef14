/*
 * Counts a v2 cgroup's OOM kills as they happen. The kill that ends a job is followed at once by
 * the removal of its cgroup, so the next tick would be too late to read it.
 */
#ifndef JM_HOST_CGROUP_OOM_WATCH_H
#define JM_HOST_CGROUP_OOM_WATCH_H

#include "host/cgroup/cgroup.h"

/* Starts as {.fd = -1}. */
struct jm_oom_watch {
    int fd; /* to poll for POLLPRI; -1 where there is nothing to watch */
    int64_t at_start;
    int64_t kills; /* since then */
};

/* Stops watching any earlier cgroup. */
void jm_oom_watch_open(struct jm_oom_watch *watch, const struct jm_cgroup *cgroup);
void jm_oom_watch_read(struct jm_oom_watch *watch);
void jm_oom_watch_close(struct jm_oom_watch *watch);

#endif
