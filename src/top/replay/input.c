#include "top/replay/input.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/text.h"

enum {
    STEPS_AT_ONCE = 2048,
    FIRST_COPY_MS = 300,
    ENOUGH_TO_JUDGE_BYTES = 4096
};

static const char *path_of(const struct jm_reel *reel)
{
    return reel->spooled ? reel->spool.path : reel->name;
}

static bool pipe_is_open(const struct jm_reel *reel)
{
    return reel->spooled && reel->spool.from >= 0;
}

static off_t size_of(const struct jm_reel *reel)
{
    struct stat status;
    bool is_file = stat(path_of(reel), &status) == 0 && S_ISREG(status.st_mode);
    return is_file ? status.st_size : 0;
}

/* Errors name what the user gave, never the copy. */
static int name_the_input(const struct jm_reel *reel, struct jm_error *error)
{
    struct jm_error cause = *error;
    size_t named = jm_text_starts_with(cause.message, path_of(reel)) ? strlen(path_of(reel)) : 0;
    jm_fail(error, "%s%s%s", reel->name, named ? "" : ": ", cause.message + named);
    return jm_hint(error, "%s", cause.hint);
}

static void unload(struct jm_reel *reel)
{
    jm_input_close(reel->input);
    jm_gate_free(&reel->gate);
    jm_tracker_close(reel->tracker);
    reel->input = NULL;
    reel->tracker = NULL;
}

static int read_on(struct jm_reel *reel, struct jm_error *error)
{
    int result = 1;
    for (int i = 0; i < STEPS_AT_ONCE && result > 0 && !jm_gate_is_shut(&reel->gate); i++)
        result = jm_input_step(reel->input, error);
    reel->drained = result == 0;
    if (reel->gate.out_of_room || reel->tracker->summary->state.out_of_room)
        return jm_fail(error, "out of memory, or more than %d GPUs or %d live processes on a node",
                       JM_MAX_GPUS, JM_MAX_LIVE_PROCESSES);
    return result > 0 ? !jm_gate_is_shut(&reel->gate) : result;
}

static int load(struct jm_reel *reel, struct jm_error *error)
{
    unload(reel);
    reel->opened_bytes = size_of(reel);
    if (!(reel->tracker = jm_tracker_open()))
        return jm_fail(error, "out of memory");
    jm_gate_start(&reel->gate, &reel->tracker->sink);
    reel->input = jm_input_open(path_of(reel), &reel->options, &reel->gate.sink, error);
    int result = reel->input ? 1 : -1;
    while (result > 0)
        result = read_on(reel, error);
    return result;
}

/* A program that logs into a pipe may take a while to say enough to be recognised. */
static int load_from_pipe(struct jm_reel *reel, struct jm_error *error)
{
    if (jm_spool_open(&reel->spool, reel->name, error) != 0)
        return -1;
    int result;
    do {
        if (jm_spool_copy(&reel->spool, FIRST_COPY_MS, error) != 0)
            return -1;
        result = load(reel, error);
    } while (pipe_is_open(reel) && (result < 0 ? reel->opened_bytes < ENOUGH_TO_JUDGE_BYTES
                                               : reel->tracker->summary->state.ticks == 0));
    return result;
}

struct jm_reel *jm_reel_open(const char *name, const struct jm_input_options *options,
                             bool seekable, struct jm_error *error)
{
    struct jm_reel *reel = calloc(1, sizeof *reel);
    if (!reel) {
        jm_fail(error, "out of memory");
        return NULL;
    }
    struct stat status;
    bool is_file = strcmp(name, "-") != 0 && stat(name, &status) == 0 && S_ISREG(status.st_mode);
    int64_t age_ms = is_file ? JM_MAX(jm_unix_ms() - status.st_mtime * 1000 - 999, 0) : 0;
    *reel = (struct jm_reel){
        .name = name,
        .options = *options,
        .spooled = seekable && !is_file,
        .newest_ms = JM_NONE,
        .arrived_ns = jm_monotonic_ns() - JM_MIN(age_ms, JM_MAX_TIME_MS) * JM_NS_PER_MS,
    };
    if ((reel->spooled ? load_from_pipe : load)(reel, error) == 0)
        return reel;
    name_the_input(reel, error);
    jm_reel_close(reel);
    return NULL;
}

void jm_reel_close(struct jm_reel *reel)
{
    if (!reel)
        return;
    unload(reel);
    if (reel->spooled)
        jm_spool_close(&reel->spool);
    free(reel);
}

/*
 * A file is first read as a finished one, since only then is its last line judged and its damage
 * told. If it grows after all, it is read again as one to follow.
 */
static int wind(struct jm_reel *reel, int64_t time_ms, struct jm_error *error)
{
    const struct jm_state *state = &reel->tracker->summary->state;
    if (reel->spooled && jm_spool_copy(&reel->spool, 0, error) != 0)
        return -1;
    bool has_grown = reel->drained && !reel->options.follow && size_of(reel) > reel->opened_bytes;
    reel->options.follow |= has_grown;
    if (has_grown || state->time_ms > JM_MAX(time_ms, reel->tracker->first_ms))
        return load(reel, error) == 0 ? 1 : -1;
    jm_gate_move(&reel->gate, time_ms);
    if (jm_gate_is_shut(&reel->gate) || (reel->drained && !reel->options.follow))
        return 0;
    return read_on(reel, error);
}

int jm_reel_wind(struct jm_reel *reel, int64_t time_ms, struct jm_error *error)
{
    int result = wind(reel, time_ms, error);
    if (result < 0)
        return name_the_input(reel, error);
    int64_t now_ms = reel->tracker->summary->state.time_ms;
    if (now_ms > reel->newest_ms && reel->options.follow)
        reel->arrived_ns = jm_monotonic_ns();
    reel->newest_ms = JM_MAX(reel->newest_ms, now_ms);
    return result;
}

bool jm_reel_awaits_more(const struct jm_reel *reel)
{
    const struct jm_state *state = &reel->tracker->summary->state;
    if (!reel->drained || jm_gate_is_shut(&reel->gate))
        return false;
    /* Without an end record, it counts as finished unless it is seen to be written. */
    if (state->header.lacks.end)
        return reel->spooled ? pipe_is_open(reel) : reel->options.follow;
    return !state->ended;
}
