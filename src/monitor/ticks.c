#include "monitor/ticks.h"

enum {
    HOUR_MS = 3600 * 1000
};

int64_t jm_interval_at(int64_t fixed_ms, int64_t time_ms)
{
    if (fixed_ms)
        return fixed_ms;
    if (time_ms < HOUR_MS)
        return JM_FIRST_INTERVAL_MS;
    return time_ms < 6 * HOUR_MS ? 5000 : 10000;
}

/* Each interval starts on a multiple of itself. */
int64_t jm_deadline_after(int64_t fixed_ms, int64_t time_ms)
{
    int64_t interval_ms = jm_interval_at(fixed_ms, time_ms);
    return (time_ms / interval_ms + 1) * interval_ms;
}
