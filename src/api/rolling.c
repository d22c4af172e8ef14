#include "api/rolling.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/accounting.h"

const struct jm_account *jm_rolling_next(const struct jm_rolling *rolling, size_t *at)
{
    const struct jm_accounts *accounts = &rolling->summary->accounts;
    size_t place = (*at)++;
    if (place < rolling->ended.count)
        return rolling->ended.items[place].account;
    place -= rolling->ended.count;
    return place < accounts->list.count ? accounts->list.items[place] : NULL;
}

static void take_account(struct jm_account *account, void *context)
{
    struct jm_rolling *rolling = context;
    struct jm_state *state = &rolling->summary->state;
    bool was_on_gpu = account->uses.count > 0;
    struct jm_ended_process *slot = was_on_gpu ? JM_ARRAY_PUSH(&rolling->ended) : NULL;
    if (slot) {
        *slot = (struct jm_ended_process){account, state->ticks};
        return;
    }
    state->out_of_room |= was_on_gpu;
    jm_account_close(account);
}

static bool has_expired(const struct jm_rolling *rolling, const struct jm_ended_process *process)
{
    const struct jm_state *state = &rolling->summary->state;
    uint64_t age_ms = (uint64_t)JM_MAX(state->time_ms - process->account->end_ms, 0);
    uint64_t age_ticks = (uint64_t)(state->ticks - process->tick);
    return (rolling->keep_ms && age_ms > rolling->keep_ms) ||
           (rolling->keep_ticks && age_ticks > rolling->keep_ticks);
}

static void forget_old_processes(struct jm_rolling *rolling)
{
    struct jm_ended_process *ended = rolling->ended.items;
    size_t gone = 0;
    for (; gone < rolling->ended.count; gone++) {
        bool expired = has_expired(rolling, &ended[gone]);
        if (!expired && rolling->ended.count - gone <= JM_MAX_ENDED_PROCESSES)
            break;
        rolling->overflowed |= !expired;
        jm_account_close(ended[gone].account);
    }
    rolling->ended.count -= gone;
    if (gone > 0)
        memmove(ended, ended + gone, rolling->ended.count * sizeof *ended);
}

static void mark_xids(const struct jm_summary *summary, const struct jm_account *account,
                      bool *wanted)
{
    for (size_t i = 0; i < account->uses.count; i++)
        for (size_t cursor = 0;
             jm_use_next_xid(summary, account, &account->uses.items[i], &cursor);)
            wanted[cursor - 1] = true;
}

/* A process that the next sample shows first is dated from the last, and shares its errors. */
static void drop_unwanted_xids(struct jm_rolling *rolling)
{
    struct jm_summary *summary = rolling->summary;
    bool wanted[JM_MAX_EVENTS_OF_A_KIND] = {0};
    const struct jm_account *account;
    for (size_t at = 0; (account = jm_rolling_next(rolling, &at));)
        mark_xids(summary, account, wanted);
    int64_t recent_ms = summary->state.time_ms - summary->state.step_ms;
    size_t kept = 0;
    for (size_t i = 0; i < summary->events.count; i++)
        if (wanted[i] || summary->events.items[i].time_ms >= recent_ms)
            summary->events.items[kept++] = summary->events.items[i];
    summary->events.count = kept;
}

/* A failing card raises errors without end, so room is looked for once a tick at most. */
static bool make_room_for_xid(struct jm_rolling *rolling, int64_t time_ms)
{
    const size_t *count = &rolling->summary->events.count;
    bool just_looked = rolling->xids_lost && rolling->xids_lost_until_ms == time_ms;
    if (*count == JM_MAX_EVENTS_OF_A_KIND && !just_looked)
        drop_unwanted_xids(rolling);
    if (*count < JM_MAX_EVENTS_OF_A_KIND)
        return true;
    if (!rolling->xids_lost)
        rolling->xids_lost_from_ms = time_ms;
    rolling->xids_lost_until_ms = time_ms;
    rolling->xids_lost = true;
    return false;
}

/* Returns whether the summary is to keep it, as it does XID errors alone. */
static bool take_event(struct jm_rolling *rolling, const struct jm_event *event)
{
    if (!strcmp(event->kind, JM_EVENT_NO_GPU) || !strcmp(event->kind, JM_EVENT_GPU_GAP))
        rolling->trouble = *event;
    if (!strcmp(event->kind, JM_EVENT_GPU_RESUMED))
        rolling->trouble.kind[0] = '\0';
    return !strcmp(event->kind, JM_EVENT_XID) && make_room_for_xid(rolling, event->time_ms);
}

static void put(struct jm_sink *sink, const struct jm_record *record)
{
    struct jm_rolling *rolling = JM_CONTAINER_OF(sink, struct jm_rolling, sink);
    struct jm_summary *summary = rolling->summary;
    if (record->type == JM_RECORD_EVENT && !take_event(rolling, record->event))
        return;
    summary->sink.put(&summary->sink, record);
    rolling->in_tick |= record->type == JM_RECORD_TICK;
    if (record->type != JM_RECORD_TICK_END)
        return;
    rolling->in_tick = false;
    jm_accounts_hand_over(&summary->accounts, take_account, rolling);
    forget_old_processes(rolling);
}

bool jm_rolling_open(struct jm_rolling *rolling)
{
    rolling->sink.put = put;
    return (rolling->summary = jm_summary_open());
}

void jm_rolling_close(struct jm_rolling *rolling)
{
    for (size_t i = 0; i < rolling->ended.count; i++)
        jm_account_close(rolling->ended.items[i].account);
    free(rolling->ended.items);
    jm_summary_close(rolling->summary);
}
