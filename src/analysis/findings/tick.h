/*
 * One tick as the fold sees it. A missing number is NAN, which fails every comparison, so no
 * condition holds for want of a reading. Shares run from 0 to 1.
 */
#ifndef JM_ANALYSIS_FINDINGS_TICK_H
#define JM_ANALYSIS_FINDINGS_TICK_H

#include <math.h>

#include "analysis/findings/fold.h"

struct jm_host_tick {
    double time_s, seconds;
    double cores;
    bool cores_saturated, thread_saturated;
    double storage_share; /* of the tick, spent waiting for storage */
};

static inline double jm_tick_gauge(const struct jm_reading *readings, enum jm_metric metric)
{
    const struct jm_value *value = &readings[metric].value;
    return jm_present(*value) ? (double)value->raw * jm_metrics[metric].unit->scale : NAN;
}

/* A counter's rise per second. */
static inline double jm_tick_rate(const struct jm_reading *readings, enum jm_metric metric)
{
    const struct jm_reading *reading = &readings[metric];
    if (!jm_present(reading->rise) || reading->rise_ms <= 0)
        return NAN;
    return (double)reading->rise.raw * jm_metrics[metric].unit->scale * 1000 /
           (double)reading->rise_ms;
}

static inline double jm_known_or(double number, double otherwise)
{
    return isnan(number) ? otherwise : number;
}

/* As fmax, which is a call into libm on every use. */
static inline double jm_larger(double a, double b)
{
    return a > b || isnan(b) ? a : b;
}

static inline void jm_mean_add(struct jm_mean *mean, double number, double seconds)
{
    if (isnan(number))
        return;
    mean->sum += number * seconds;
    mean->seconds += seconds;
}

struct jm_gpu_load jm_gpu_load_of(const struct jm_reading *readings);

/* The fold's `load` and `instance_load` must be this tick's. */
void jm_gpu_fold_tick(struct jm_gpu_fold *fold, const struct jm_gpu_state *gpu,
                      const struct jm_host_tick *host);

#endif
