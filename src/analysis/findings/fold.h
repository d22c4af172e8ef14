/*
 * What the rules need to know of one node beyond plain statistics: which things happened at the
 * same time, and in what order. It starts as all zeros, and its size does not grow with time.
 */
#ifndef JM_ANALYSIS_FINDINGS_FOLD_H
#define JM_ANALYSIS_FINDINGS_FOLD_H

#include "analysis/findings/growth.h"
#include "analysis/findings/timeline.h"
#include "model/state.h"

/* Weighted by time. */
struct jm_mean {
    double sum, seconds;
};

/* One metric over the ticks with work. */
struct jm_busy_mean {
    struct jm_mean mean;
    double kernel_s; /* the part of those ticks in which kernels ran */
    int64_t ticks;
};

/* A spell at full utilisation with collapsed power and traffic. */
struct jm_stall {
    struct jm_spell spell;
    double start_s;
    double usual_power_w; /* before it */
};

struct jm_stalls {
    struct jm_mean power, traffic; /* under load, outside stalls */
    struct jm_stall latest, longest;
    bool open;        /* the latest goes on, or nothing but idling has followed it */
    int moving_ticks; /* in a row, since the latest */
};

struct jm_slowdown {
    double watched_s; /* busy time in which slowdowns could be seen */
    double thermal_s, slowed_s, power_capped_s;
    struct jm_mean slowed_clock, free_clock;
};

struct jm_xid_tally {
    int64_t code, count, first_ms;
};

enum {
    JM_MAX_XID_CODES = 4
};

struct jm_faults {
    struct jm_xid_tally xids[JM_MAX_XID_CODES]; /* the gravest codes; unused ones count 0 */
    bool lost;
    int64_t lost_ms;
};

/* Processes on the GPU that are not the job's. */
struct jm_strangers {
    double seconds;
    int64_t ticks;
    int pid; /* of the one that held most memory */
    char name[32];
    double peak_bytes;
};

/* Shares of one tick, from 0 to 1. */
struct jm_gpu_load {
    double share;        /* in which the GPU was busy; NAN when that is not known */
    double kernel_share; /* likewise, without the video engines; NAN with SM activity alone */
    double sm_share;
    bool working;
};

struct jm_gpu_fold {
    struct jm_gpu_load load; /* in this tick */
    struct jm_timeline timeline;
    struct jm_busy_mean busy[JM_GPU_METRICS_END]; /* only of the metrics that rules read */
    double idle_power_w;                          /* in the last idle tick; 0 before one */
    struct jm_stalls stalls;
    struct jm_slowdown slowdown;
    struct jm_course memory;
    struct jm_faults faults;
    struct jm_strangers strangers;
    bool has_instances;   /* a MIG board */
    double instance_load; /* of its busiest instance in this tick */
};

/* The time spent at one level of CPU use. */
struct jm_cpu_level {
    double seconds, most_cores;
};

enum {
    JM_CPU_LEVELS = 96
};

struct jm_findings_fold {
    double seen_s;
    JM_ARRAY(struct jm_gpu_fold) gpus; /* indexed by id */
    struct jm_course memory;           /* that cannot be reclaimed */
    double most_mapped_bytes;          /* of files and shared memory, summed over processes */
    struct jm_cpu_level cpu_levels[JM_CPU_LEVELS]; /* rising */
    struct jm_faults faults;                       /* that name no GPU */
};

/* Takes a record that `state` has just applied. False when memory ran out. */
bool jm_findings_fold_put(struct jm_findings_fold *fold, const struct jm_state *state,
                          const struct jm_record *record, double weight_ms);
void jm_findings_fold_free(struct jm_findings_fold *fold);

/* NAN when nothing was added. */
static inline double jm_mean_of(struct jm_mean mean)
{
    return mean.seconds > 0 ? mean.sum / mean.seconds : __builtin_nan("");
}

/* The cores that the job may use on this node, or NAN. */
double jm_usable_cores(const struct jm_limits *limits);

#endif
