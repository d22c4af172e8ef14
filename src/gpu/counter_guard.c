#include "gpu/counter_guard.h"

#include <string.h>

#include "base/clock.h"

/* Drivers bring their counters up to date in bursts. */
#define SLACK_S 10.0
/* A board always draws some power, and its energy counter moves ten times a second. */
#define ENERGY_STUCK_AFTER_NS (900 * JM_NS_PER_MS)

static double fastest_rise_per_s(enum jm_metric metric)
{
    if (metric == JM_GPU_ENERGY)
        return jm_in_units(JM_GPU_POWER, (double)jm_metrics[JM_GPU_POWER].unit->max_raw);
    return strcmp(jm_metrics[metric].unit->name, "seconds") == 0 ? 1.5 : 1e6;
}

static bool is_plausible_step(enum jm_metric metric, struct jm_counter_point from,
                              struct jm_counter_point to)
{
    double seconds = (double)(to.time_ns - from.time_ns) / JM_NS_PER_S + SLACK_S;
    double rise = jm_in_units(metric, (double)(to.raw - from.raw));
    return from.time_ns && rise >= 0 && rise <= fastest_rise_per_s(metric) * seconds;
}

struct jm_gpu_reading jm_counter_guard_check(struct jm_counter_guard *guard, enum jm_metric metric,
                                             int64_t raw, int64_t now_ns)
{
    struct jm_counter_point point = {raw, now_ns};
    if (guard->trusted.time_ns && !is_plausible_step(metric, guard->trusted, point)) {
        if (!is_plausible_step(metric, guard->doubted, point)) {
            guard->doubted = point;
            return jm_gpu_missing(JM_INVALID, "the driver's counter jumped or restarted");
        }
        guard->offset = raw;
    }
    if (raw != guard->trusted.raw)
        guard->changed_ns = now_ns;
    guard->trusted = point;
    guard->doubted.time_ns = 0;
    if (metric == JM_GPU_ENERGY && now_ns - guard->changed_ns > ENERGY_STUCK_AFTER_NS)
        return jm_gpu_missing(JM_INVALID, "the driver's counter does not advance");
    return (struct jm_gpu_reading){.value = jm_value_raw(metric, raw - guard->offset)};
}
