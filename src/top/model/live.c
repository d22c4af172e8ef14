#include "top/model/live.h"

#include <stdlib.h>

#include "top/model/frame_builder.h"

static void put(struct jm_sink *sink, const struct jm_record *record)
{
    struct jm_live *live = JM_CONTAINER_OF(sink, struct jm_live, sink);
    const struct jm_state *state = &live->tracker->summary->state;
    live->tracker->sink.put(&live->tracker->sink, record);
    if (record->type != JM_RECORD_TICK_END && record->type != JM_RECORD_END)
        return;
    struct jm_node_source node = {.tracker = live->tracker, .awaited = !state->ended};
    struct jm_frame *frame = jm_frame_build(&(struct jm_frame_source){&node, 1, true, live->users});
    if (frame)
        frame->position_ms = frame->last_ms = state->time_ms;
    live->take(live, frame);
}

int jm_live_open(struct jm_live *live, const struct jm_monitor_options *options,
                 struct jm_error *error)
{
    struct jm_monitor_options for_a_view = *options;
    for_a_view.processes_by_tick = true;
    /* Left to itself the interval would stretch, and a view has no file to keep small. */
    if (for_a_view.interval_ms == 0)
        for_a_view.interval_ms = 1000;
    live->sink.put = put;
    live->tracker = jm_tracker_open();
    live->users = jm_user_names_open(JM_LOOKUP_BLOCKING);
    if (!live->tracker || !live->users)
        return jm_fail(error, "out of memory");
    live->monitor = jm_monitor_open(&for_a_view, &live->sink, error);
    return live->monitor ? 0 : -1;
}

void jm_live_close(struct jm_live *live)
{
    if (live->monitor)
        jm_monitor_close(live->monitor);
    jm_tracker_close(live->tracker);
    jm_user_names_close(live->users);
}
