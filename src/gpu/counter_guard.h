/*
 * Keeps a counter's glitches out of the totals. Readers take any rise as real and any fall as a
 * restart, so one bad reading would otherwise add all that the counter has ever counted.
 */
#ifndef JM_GPU_COUNTER_GUARD_H
#define JM_GPU_COUNTER_GUARD_H

#include "gpu/reading.h"

struct jm_counter_point {
    int64_t raw;
    int64_t time_ns; /* 0 when there is no such point */
};

struct jm_counter_guard {
    struct jm_counter_point trusted; /* the last reading that was let through */
    struct jm_counter_point doubted; /* a jump that the next reading may confirm */
    int64_t offset;                  /* the raw value at the last confirmed jump */
    int64_t changed_ns;
};

/*
 * Returns what to record for a present reading. A fall or an impossible rise is withheld. If the
 * counter goes on from there, it is recorded as having restarted from 0.
 */
struct jm_gpu_reading jm_counter_guard_check(struct jm_counter_guard *guard, enum jm_metric metric,
                                             int64_t raw, int64_t now_ns);

#endif
