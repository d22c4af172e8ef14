/* A target decides which processes belong to the job. */
#ifndef JM_HOST_TARGET_H
#define JM_HOST_TARGET_H

#include <stdatomic.h>
#include <sys/types.h>

#include "host/proc/ledger.h"
#include "model/record.h"

enum {
    JM_MAX_OTHER_CHILDREN = 64
};

/*
 * What the parent of a launched command knows. It lives in memory that the parent, which writes
 * it, shares with the sampler.
 */
struct jm_launch {
    pid_t parent; /* a subreaper, so the job's orphans become its children too */
    int64_t start_ns, start_unix_ms;
    int task_clock_fd;                           /* perf's count for the whole tree, or -1 */
    pid_t other_children[JM_MAX_OTHER_CHILDREN]; /* children of the parent that are not the job's */
    atomic_int other_child_count;

    unsigned long pipes[3]; /* the inode of each standard stream that is a pipe, else 0 */

    /* The parent's I/O is the job's, but for what it did itself before and after the launch. */
    int64_t parent_io[JM_TALLY_COUNT];
    atomic_llong parent_read, parent_written;

    /* Of everything that the parent has reaped. */
    atomic_llong reaped_user_us, reaped_system_us, reaped_major_faults, reaped_peak_rss_kib;

    /* The command's own, at its end. The peak is 0 where it may be a child's. */
    atomic_llong root_cpu_ns, root_system_ticks, root_peak_rss_kib;

    atomic_llong end_ns; /* 0 while it runs; written last */
    atomic_int wait_status;
    atomic_bool parent_gone;
    atomic_bool stopped_on_finding; /* written by the recorder: --stop-on ended the job */
};

struct jm_target {
    enum jm_target_kind kind;
    pid_t pid;          /* JM_TARGET_PID and JM_TARGET_COMMAND: the root of the tree */
    const char *cgroup; /* JM_TARGET_CGROUP: a folder, or a path as /proc/PID/cgroup gives it */
    /* JM_TARGET_JOB: its id. NULL means what the caller adopts of this process's own job. */
    const char *job_id;
    const struct jm_launch *launch; /* JM_TARGET_COMMAND */
    char *const *command;           /* likewise; may be NULL */
};

#endif
