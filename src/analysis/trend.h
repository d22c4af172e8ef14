/* One quantity over a run of any length, in a fixed number of buckets: for sparklines and top. */
#ifndef JM_ANALYSIS_TREND_H
#define JM_ANALYSIS_TREND_H

#include <stdint.h>

enum {
    JM_TREND_BUCKETS = 256
};

/* It starts as all zeros. */
struct jm_trend {
    int doublings; /* a bucket spans 2^doublings ms */
    struct jm_trend_bucket {
        double sum, weight_ms;
    } buckets[JM_TREND_BUCKETS];
};

/* Adds a value that stands for the `span_ms` up to `time_ms`. */
void jm_trend_add(struct jm_trend *trend, int64_t time_ms, int64_t span_ms, double value);

/* The mean between two times, or NAN where nothing is known. */
double jm_trend_mean(const struct jm_trend *trend, double from_ms, double to_ms);

#endif
