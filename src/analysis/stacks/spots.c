#include "analysis/stacks/spots.h"

#include <stdlib.h>

enum {
    MAX_TIMED_SPOTS = 256
};

static int64_t key_of(const struct jm_call_tree *calls, enum jm_activity activity, int place)
{
    const struct jm_tree_frame *frame = jm_tree_frame(calls, place);
    int64_t line_key = frame ? (int64_t)frame->info.code << 31 | frame->info.line : 0;
    return line_key * JM_ACTIVITY_COUNT + activity;
}

int jm_spot_of(struct jm_spots *spots, const struct jm_call_tree *calls, int frame_id)
{
    const struct jm_tree_frame *frame = jm_tree_frame(calls, frame_id);
    if (!JM_ARRAY_EXTEND(&spots->list, JM_NO_SPOT + 1) || !frame)
        return JM_NO_SPOT;
    int place = frame->place;
    if (spots->list.count >= JM_MAX_SPOTS &&
        !jm_map_get(&spots->by_key, key_of(calls, frame->activity, place)))
        place = 0;
    int64_t key = key_of(calls, frame->activity, place);
    size_t known = jm_map_get_number(&spots->by_key, key);
    if (known)
        return (int)known;

    size_t index = spots->list.count;
    struct jm_spot *spot = JM_ARRAY_PUSH(&spots->list);
    if (!spot || !jm_map_put_number(&spots->by_key, key, index))
        return JM_NO_SPOT;
    *spot = (struct jm_spot){.activity = frame->activity, .place = place};
    return (int)index;
}

void jm_spots_free(struct jm_spots *spots)
{
    free(spots->list.items);
    jm_map_free(&spots->by_key);
}

void jm_spot_times_add(jm_spot_times *times, int spot, double seconds)
{
    size_t at = 0;
    while (at < times->count && times->items[at].spot != spot)
        at++;
    if (at == MAX_TIMED_SPOTS || !JM_ARRAY_EXTEND(times, at + 1))
        return;
    times->items[at].spot = spot;
    times->items[at].seconds += seconds;
}
