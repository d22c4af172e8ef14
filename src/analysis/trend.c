#include "analysis/trend.h"

#include <math.h>
#include <string.h>

#include "base/array.h"

static void halve_detail(struct jm_trend *trend)
{
    struct jm_trend_bucket *buckets = trend->buckets;
    for (size_t i = 0; i < JM_TREND_BUCKETS / 2; i++)
        buckets[i] =
            (struct jm_trend_bucket){buckets[2 * i].sum + buckets[2 * i + 1].sum,
                                     buckets[2 * i].weight_ms + buckets[2 * i + 1].weight_ms};
    memset(buckets + JM_TREND_BUCKETS / 2, 0, sizeof trend->buckets / 2);
    trend->doublings++;
}

void jm_trend_add(struct jm_trend *trend, int64_t time_ms, int64_t span_ms, double value)
{
    while (time_ms > (int64_t)JM_TREND_BUCKETS << trend->doublings)
        halve_detail(trend);
    for (int64_t from_ms = JM_MAX(time_ms - span_ms, 0); from_ms < time_ms;) {
        int64_t at = from_ms >> trend->doublings;
        int64_t to_ms = JM_MIN((at + 1) << trend->doublings, time_ms);
        trend->buckets[at].sum += value * (double)(to_ms - from_ms);
        trend->buckets[at].weight_ms += (double)(to_ms - from_ms);
        from_ms = to_ms;
    }
}

double jm_trend_mean(const struct jm_trend *trend, double from_ms, double to_ms)
{
    double width_ms = ldexp(1, trend->doublings);
    double sum = 0;
    double weight_ms = 0;
    double from = fmin(fmax(from_ms / width_ms, 0), JM_TREND_BUCKETS);
    double to = fmin(to_ms / width_ms, JM_TREND_BUCKETS);
    for (int i = (int)from; i < to; i++) {
        double overlap = fmin(to, i + 1) - fmax(from, i);
        sum += trend->buckets[i].sum * overlap;
        weight_ms += trend->buckets[i].weight_ms * overlap;
    }
    return weight_ms > 0 ? sum / weight_ms : NAN;
}
