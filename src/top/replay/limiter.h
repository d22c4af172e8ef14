/*
 * Stops a stream between ticks. A reader learns that a tick is over only from the start of the
 * next, so the limiter holds whatever the reader sent beyond the limit until the limit moves on.
 */
#ifndef JM_TOP_REPLAY_LIMITER_H
#define JM_TOP_REPLAY_LIMITER_H

#include "model/record_queue.h"

struct jm_limiter {
    struct jm_sink sink; /* the records go in here */
    struct jm_sink *next;
    int64_t limit_ms;
    bool passed_a_tick;
    struct jm_record_queue held;
    bool out_of_room;
};

/* The first tick always passes, so that there is something to show. */
void jm_limiter_init(struct jm_limiter *limiter, struct jm_sink *next);
void jm_limiter_free(struct jm_limiter *limiter);

/* Lets ticks up to that time pass from now on. */
void jm_limiter_set_limit(struct jm_limiter *limiter, int64_t limit_ms);

/* Whether a tick beyond the limit has come, so that there is no need to read on. */
static inline bool jm_limiter_is_holding(const struct jm_limiter *limiter)
{
    return limiter->held.records.count > 0;
}

#endif
