/* What a scheduler gave a job on this node, and the limits that follow from it. */
#ifndef JM_SCHED_ALLOCATION_H
#define JM_SCHED_ALLOCATION_H

#include "model/record.h"

enum {
    JM_NO_TIME_LIMIT_S = 365 * 24 * 3600 /* a limit this long or longer stands for none */
};

/* 0 means unknown. */
struct jm_allocation {
    int nodes;       /* of the whole job */
    bool holds_node; /* this node is one of them, and not a login node */
    int cpus, tasks, gpus;
    const char *not_covered; /* a warning, where the job has parts that cannot be recorded */
    int64_t memory_bytes;
    int64_t start_unix_s, end_unix_s;
};

/* `limits` must already say how many nodes are recorded. `shared`: other work runs in it too. */
void jm_allocation_limit(const struct jm_allocation *allocation, bool shared,
                         struct jm_limits *limits);

void jm_limits_set_deadline(struct jm_limits *limits, int64_t deadline_ms, int64_t limit_s);

#endif
