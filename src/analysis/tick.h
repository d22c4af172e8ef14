/*
 * Arithmetic on one tick's readings. A missing number is NAN, which fails every comparison, so a
 * condition is never true just because a reading is missing.
 */
#ifndef JM_ANALYSIS_TICK_H
#define JM_ANALYSIS_TICK_H

#include <math.h>

#include "model/state.h"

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

/* As fmax, but without the cost of a call into libm. */
static inline double jm_larger(double a, double b)
{
    return a > b || isnan(b) ? a : b;
}

/* The largest of those gauges, or 0 if all are missing. */
static inline double jm_tick_largest(const struct jm_reading *readings,
                                     const enum jm_metric *metrics, size_t count)
{
    double largest = 0;
    for (size_t i = 0; i < count; i++)
        largest = jm_larger(largest, jm_tick_gauge(readings, metrics[i]));
    return largest;
}

/* A mean that is weighted by time. */
struct jm_mean {
    double sum, seconds;
};

/* NAN when nothing was added. */
static inline double jm_mean_of(struct jm_mean mean)
{
    return mean.seconds > 0 ? mean.sum / mean.seconds : NAN;
}

static inline void jm_mean_add(struct jm_mean *mean, double number, double seconds)
{
    if (isnan(number))
        return;
    mean->sum += number * seconds;
    mean->seconds += seconds;
}

#endif
