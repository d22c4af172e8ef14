#include "sched/allocation.h"

#include "base/array.h"

/* Affinity is no guide here: a task may be bound to a part of what the job has. */
void jm_allocation_limit(const struct jm_allocation *allocation, bool shared,
                         struct jm_limits *limits)
{
    if (!allocation->holds_node)
        return;
    limits->tasks = allocation->tasks;
    if (allocation->cpus > 0)
        limits->millicpus = (int64_t)allocation->cpus * 1000;
    bool is_tighter = limits->memory_bytes == 0 || allocation->memory_bytes < limits->memory_bytes;
    if (allocation->memory_bytes > 0 && is_tighter)
        limits->memory_bytes = allocation->memory_bytes;
    bool all_nodes_recorded = JM_MAX(limits->nodes, 1) >= allocation->nodes;
    limits->requested = all_nodes_recorded && !shared && !allocation->not_covered;
    limits->shared = shared;
}

/* A job without a limit gets a deadline that never comes, which marks its end as a cancel. */
void jm_limits_set_deadline(struct jm_limits *limits, int64_t deadline_ms, int64_t limit_s)
{
    bool unlimited = limit_s >= JM_NO_TIME_LIMIT_S;
    if (deadline_ms == 0)
        deadline_ms = 1; /* 0 would mean unknown */
    limits->deadline_ms = unlimited ? JM_MAX_TIME_MS : deadline_ms;
    limits->time_limit_s = unlimited ? 0 : limit_s;
}
