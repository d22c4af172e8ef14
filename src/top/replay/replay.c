#include "top/replay/replay.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "top/model/frame_builder.h"
#include "top/model/graph.h"
#include "top/replay/input.h"

enum {
    /* A node's clock may be wrong by this much, so a smaller lag is no sign that it stopped. */
    CLOCK_SKEW_MS = 30000
};

struct jm_replay {
    struct jm_replay_input **inputs; /* in order of node */
    struct jm_node_source *nodes;    /* one for each */
    size_t count;
    size_t arrived; /* how many inputs have reached `wanted_ms` */
    int64_t wanted_ms;
    bool has_end; /* some node is known to have recorded one */
    double overview[JM_HISTORY_POINTS];
    struct jm_user_names *users;
};

static const struct jm_header *header_of(const struct jm_replay_input *input)
{
    return &input->tracker->summary->state.header;
}

static int by_node(const void *a, const void *b)
{
    return strverscmp(header_of(*(struct jm_replay_input *const *)a)->node,
                      header_of(*(struct jm_replay_input *const *)b)->node);
}

/* Returns 1 for a node that the job lacks so far, and 0 for a copy of one that it has. */
static int judge(const struct jm_replay *replay, const struct jm_replay_input *input,
                 struct jm_error *error)
{
    const struct jm_header *header = header_of(input);
    for (size_t i = 0; i < replay->count; i++) {
        const struct jm_header *other = header_of(replay->inputs[i]);
        bool same_job = *header->job_key && strcmp(header->job_key, other->job_key) == 0;
        if (same_job && strcmp(header->node, other->node) != 0)
            continue;
        if (same_job && header->start_unix_ms == other->start_unix_ms)
            return 0;
        jm_fail(error, "%s and %s are different runs, and top shows one", replay->inputs[i]->name,
                input->name);
        return jm_hint(error, "Name the files of one job; 'jobmeter report' lists them all.");
    }
    return 1;
}

static int add_input(struct jm_replay *replay, struct jm_replay_input *input,
                     struct jm_error *error)
{
    int result = input ? judge(replay, input, error) : -1;
    if (result > 0)
        replay->inputs[replay->count++] = input;
    else
        jm_replay_input_close(input);
    return result < 0 ? -1 : 0;
}

static void line_up(struct jm_replay *replay)
{
    qsort(replay->inputs, replay->count, sizeof(struct jm_replay_input *), by_node);
    int64_t start_ms = INT64_MAX;
    for (size_t i = 0; i < replay->count; i++)
        start_ms = JM_MIN(start_ms, header_of(replay->inputs[i])->start_unix_ms);
    for (size_t i = 0; i < replay->count; i++) {
        double late_ms = (double)header_of(replay->inputs[i])->start_unix_ms - (double)start_ms;
        replay->nodes[i].offset_ms = (int64_t)fmin(late_ms, JM_MAX_TIME_MS);
    }
}

struct jm_replay *jm_replay_open(const struct jm_input_list *inputs,
                                 const struct jm_input_options *options, bool seekable,
                                 struct jm_error *error)
{
    size_t count = inputs->files.count;
    struct jm_replay *replay = calloc(1, sizeof *replay);
    if (replay) {
        replay->inputs = calloc(count, sizeof(struct jm_replay_input *));
        replay->nodes = calloc(count, sizeof *replay->nodes);
        replay->users = jm_user_names_open(JM_LOOKUP_BLOCKING);
    }
    bool allocated = replay && replay->inputs && replay->nodes && replay->users;
    int result = allocated ? 0 : -1;
    if (!allocated)
        jm_fail(error, "out of memory");
    for (size_t i = 0; result == 0 && i < count; i++)
        result = add_input(
            replay, jm_replay_input_open(inputs->files.items[i].path, options, seekable, error),
            error);
    if (result != 0) {
        jm_replay_close(replay);
        return NULL;
    }
    line_up(replay);
    return replay;
}

void jm_replay_close(struct jm_replay *replay)
{
    if (!replay)
        return;
    for (size_t i = 0; i < replay->count; i++)
        jm_replay_input_close(replay->inputs[i]);
    free(replay->inputs);
    free(replay->nodes);
    jm_user_names_close(replay->users);
    free(replay);
}

int jm_replay_seek(struct jm_replay *replay, int64_t position_ms, struct jm_error *error)
{
    if (replay->arrived == replay->count || position_ms != replay->wanted_ms)
        replay->arrived = 0;
    replay->wanted_ms = position_ms;
    for (; replay->arrived < replay->count; replay->arrived++) {
        int64_t offset_ms =
            position_ms < JM_MAX_TIME_MS ? replay->nodes[replay->arrived].offset_ms : 0;
        int result =
            jm_replay_input_seek(replay->inputs[replay->arrived], position_ms - offset_ms, error);
        if (result != 0)
            return result;
    }
    return 0;
}

double jm_replay_progress(const struct jm_replay *replay)
{
    if (replay->arrived == replay->count)
        return 1;
    double part = jm_input_progress(replay->inputs[replay->arrived]->reader);
    return ((double)replay->arrived + fmin(fmax(part, 0), 1)) / (double)replay->count;
}

static void date_node(const struct jm_replay *replay, size_t at, int64_t position_ms)
{
    const struct jm_replay_input *input = replay->inputs[at];
    struct jm_node_source *node = &replay->nodes[at];
    node->tracker = input->tracker;
    node->age_ms = position_ms - node->offset_ms - input->tracker->summary->state.time_ms;
    node->awaited = replay->wanted_ms == JM_MAX_TIME_MS && jm_replay_input_awaits_more(input);
    node->stops_early = replay->has_end && jm_replay_input_awaits_more(input);
    if (node->awaited) {
        int64_t lag_ms = node->age_ms > CLOCK_SKEW_MS ? node->age_ms : 0;
        node->age_ms = JM_MAX((jm_monotonic_ns() - input->arrived_ns) / JM_NS_PER_MS, lag_ms);
    } else if (replay->wanted_ms == JM_MAX_TIME_MS && node->age_ms <= CLOCK_SKEW_MS) {
        node->age_ms = 0;
    }
}

static void survey(const struct jm_frame *frame, double *overview)
{
    struct jm_graph_query query = {
        .graph = jm_graph_next(frame, 0), .whole_run = true, .columns = JM_HISTORY_POINTS};
    struct jm_graph graph;
    jm_graph_read(frame, &query, &graph);
    for (size_t i = 0; i < query.columns; i++)
        overview[i] = graph.columns[i] / graph.top;
}

struct jm_frame *jm_replay_frame(struct jm_replay *replay)
{
    int64_t first_ms = INT64_MAX;
    int64_t last_ms = 0;
    for (size_t i = 0; i < replay->count; i++) {
        int64_t offset_ms = replay->nodes[i].offset_ms;
        first_ms = JM_MIN(first_ms, offset_ms + replay->inputs[i]->tracker->first_ms);
        replay->has_end |= replay->inputs[i]->tracker->summary->state.ended;
        last_ms = JM_MAX(last_ms, offset_ms + replay->inputs[i]->newest_ms);
    }
    int64_t position_ms = JM_MAX(JM_MIN(replay->wanted_ms, last_ms), first_ms);
    for (size_t i = 0; i < replay->count; i++)
        date_node(replay, i, position_ms);
    struct jm_frame *frame = jm_frame_build(&(struct jm_frame_source){
        .nodes = replay->nodes, .node_count = replay->count, .users = replay->users});
    if (!frame)
        return NULL;
    frame->position_ms = position_ms;
    frame->first_ms = first_ms;
    frame->last_ms = last_ms;
    if (position_ms == last_ms)
        survey(frame, replay->overview);
    memcpy(frame->overview, replay->overview, sizeof frame->overview);
    return frame;
}
