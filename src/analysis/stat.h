/* Running statistics of one metric, weighted by time. They start as all zeros. */
#ifndef JM_ANALYSIS_STAT_H
#define JM_ANALYSIS_STAT_H

#include "model/state.h"
#include <math.h>

/* In raw steps: read it through the functions below. */
struct jm_stat {
    int64_t count;    /* present values */
    int64_t rises;    /* of a counter: how many are in the sum */
    int64_t min, max; /* of the values themselves; for flags, `max` is their union */
    double weight_ms; /* the time that they cover */
    double sum;       /* of a gauge: value times weight. Of a counter: its rises */
};

/* Adds a present value of a gauge, which stands for `weight_ms`. */
static inline void jm_stat_add(struct jm_stat *stat, int64_t raw, double weight_ms)
{
    if (stat->count++ == 0)
        stat->min = stat->max = raw;
    stat->min = JM_MIN(stat->min, raw);
    stat->max = JM_MAX(stat->max, raw);
    stat->weight_ms += weight_ms;
    stat->sum += (double)raw * weight_ms;
}

/* Adds one tick of a whole scope. Both arrays are indexed by metric. */
void jm_stats_add(struct jm_stat *stats, const struct jm_reading *readings, enum jm_scope scope,
                  double weight_ms);

/* These take an array indexed by metric, and give the metric's unit, or NAN when missing. */
double jm_stats_mean(const struct jm_stat *stats, enum jm_metric metric); /* a counter's: per s */
double jm_stats_min(const struct jm_stat *stats, enum jm_metric metric);
double jm_stats_max(const struct jm_stat *stats, enum jm_metric metric);
double jm_stats_total(const struct jm_stat *stats, enum jm_metric counter);

/* The sum of those that are not NAN; NAN if both are. */
static inline double jm_sum_known(double a, double b)
{
    return isnan(a) ? b : isnan(b) ? a : a + b;
}

#endif
