#include "top/replay/limiter.h"

static bool is_too_late(const struct jm_limiter *limiter, const struct jm_record *record)
{
    return record->type == JM_RECORD_TICK && limiter->passed_a_tick &&
           *record->time_ms > limiter->limit_ms;
}

static void pass(struct jm_limiter *limiter, const struct jm_record *record)
{
    limiter->passed_a_tick |= record->type == JM_RECORD_TICK;
    limiter->next->put(limiter->next, record);
}

static void put(struct jm_sink *sink, const struct jm_record *record)
{
    struct jm_limiter *limiter = JM_CONTAINER_OF(sink, struct jm_limiter, sink);
    bool must_wait = jm_limiter_is_holding(limiter) || is_too_late(limiter, record);
    if (!must_wait)
        pass(limiter, record);
    else if (!jm_record_queue_add(&limiter->held, record))
        limiter->out_of_room = true;
}

void jm_limiter_init(struct jm_limiter *limiter, struct jm_sink *next)
{
    *limiter = (struct jm_limiter){.sink.put = put, .next = next};
}

void jm_limiter_set_limit(struct jm_limiter *limiter, int64_t limit_ms)
{
    limiter->limit_ms = limit_ms;
    const struct jm_record *held = limiter->held.records.items;
    size_t passed = 0;
    while (passed < limiter->held.records.count && !is_too_late(limiter, &held[passed]))
        pass(limiter, &held[passed++]);
    jm_record_queue_drop(&limiter->held, passed);
}

void jm_limiter_free(struct jm_limiter *limiter)
{
    jm_record_queue_free(&limiter->held);
    *limiter = (struct jm_limiter){0};
}
