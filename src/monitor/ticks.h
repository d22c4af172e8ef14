/* When ticks fall: on absolute deadlines, so that delays never add up. */
#ifndef JM_MONITOR_TICKS_H
#define JM_MONITOR_TICKS_H

#include <stdint.h>

enum {
    JM_FIRST_INTERVAL_MS = 1000
};

/* The interval that follows `time_ms`. `fixed_ms` is 0 for the default, which stretches. */
int64_t jm_interval_at(int64_t fixed_ms, int64_t time_ms);

/* The first deadline after `time_ms`. */
int64_t jm_deadline_after(int64_t fixed_ms, int64_t time_ms);

#endif
