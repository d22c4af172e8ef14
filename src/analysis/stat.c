#include "analysis/stat.h"

#include <math.h>

static void add_rise(struct jm_stat *stat, const struct jm_reading *reading)
{
    jm_stat_add(stat, reading->value.raw, 0);
    if (!jm_present(reading->rise))
        return;
    stat->rises++;
    stat->weight_ms += (double)reading->rise_ms;
    stat->sum += (double)reading->rise.raw;
}

void jm_stats_add(struct jm_stat *stats, const struct jm_reading *readings, enum jm_scope scope,
                  double weight_ms)
{
    JM_FOR_EACH_METRIC (metric, scope) {
        const struct jm_reading *reading = &readings[metric];
        if (!jm_present(reading->value))
            continue;
        if (jm_metrics[metric].kind == JM_GAUGE)
            jm_stat_add(&stats[metric], reading->value.raw, weight_ms);
        else if (jm_metrics[metric].kind == JM_COUNTER)
            add_rise(&stats[metric], reading);
        else
            jm_stat_add(&stats[metric], stats[metric].max | reading->value.raw, 0);
    }
}

double jm_stats_mean(const struct jm_stat *stats, enum jm_metric metric)
{
    const struct jm_stat *stat = &stats[metric];
    if (stat->weight_ms <= 0)
        return NAN;
    double per_ms = jm_in_units(metric, stat->sum / stat->weight_ms);
    return jm_metrics[metric].kind == JM_COUNTER ? per_ms * 1000 : per_ms;
}

double jm_stats_min(const struct jm_stat *stats, enum jm_metric metric)
{
    return stats[metric].count ? jm_in_units(metric, (double)stats[metric].min) : NAN;
}

double jm_stats_max(const struct jm_stat *stats, enum jm_metric metric)
{
    return stats[metric].count ? jm_in_units(metric, (double)stats[metric].max) : NAN;
}

double jm_stats_total(const struct jm_stat *stats, enum jm_metric counter)
{
    return stats[counter].rises ? jm_in_units(counter, stats[counter].sum) : NAN;
}
