#include "analysis/summary.h"

#include <stdlib.h>

/* A gauge describes the time since the tick before; the first, having none, one interval. */
static double weight_of_tick(const struct jm_state *state)
{
    int64_t weight_ms = state->ticks > 1 ? state->step_ms : state->header.interval_ms;
    return (double)JM_MAX(weight_ms, 1);
}

static void fold_tick(struct jm_summary *summary)
{
    const struct jm_state *state = &summary->state;
    summary->weight_ms = weight_of_tick(state);
    jm_stats_add(summary->stats, state->readings, JM_SCOPE_JOB, summary->weight_ms);
    jm_stats_add(summary->stats, state->readings, JM_SCOPE_NODE, summary->weight_ms);
    for (size_t id = 0; id < summary->gpus.count; id++)
        if (state->gpus.items[id].sampled)
            jm_stats_add(summary->gpus.items[id].stats, state->gpus.items[id].readings,
                         JM_SCOPE_GPU, summary->weight_ms);
}

static void keep_event(struct jm_summary *summary, const struct jm_event *event)
{
    struct jm_event *kept =
        summary->events.count < JM_MAX_EVENTS ? JM_ARRAY_PUSH(&summary->events) : NULL;
    if (kept)
        *kept = *event;
    else
        summary->events_left_out++;
}

static void put(struct jm_sink *sink, const struct jm_record *record)
{
    struct jm_summary *summary = JM_CONTAINER_OF(sink, struct jm_summary, sink);
    jm_state_apply(&summary->state, record);
    if (record->type == JM_RECORD_TICK_END)
        fold_tick(summary);
    else if (record->type == JM_RECORD_EVENT)
        keep_event(summary, record->event);
    else if (record->type == JM_RECORD_GPU &&
             !JM_ARRAY_EXTEND(&summary->gpus, summary->state.gpus.count))
        summary->state.out_of_room = true;
}

struct jm_summary *jm_summary_open(void)
{
    struct jm_summary *summary = calloc(1, sizeof *summary);
    if (summary)
        summary->sink.put = put;
    return summary;
}

void jm_summary_close(struct jm_summary *summary)
{
    if (!summary)
        return;
    jm_state_free(&summary->state);
    free(summary->gpus.items);
    free(summary->events.items);
    free(summary);
}
