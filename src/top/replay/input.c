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

static const char *path_of(const struct jm_replay_input *input)
{
    return input->spooled ? input->spool.path : input->name;
}

static bool pipe_is_open(const struct jm_replay_input *input)
{
    return input->spooled && input->spool.from >= 0;
}

static off_t size_of(const struct jm_replay_input *input)
{
    struct stat status;
    bool is_file = stat(path_of(input), &status) == 0 && S_ISREG(status.st_mode);
    return is_file ? status.st_size : 0;
}

/* Errors name what the user gave, never the copy. */
static int name_the_input(const struct jm_replay_input *input, struct jm_error *error)
{
    struct jm_error cause = *error;
    size_t named = jm_text_starts_with(cause.message, path_of(input)) ? strlen(path_of(input)) : 0;
    jm_fail(error, "%s%s%s", input->name, named ? "" : ": ", cause.message + named);
    return jm_hint(error, "%s", cause.hint);
}

static void unload(struct jm_replay_input *input)
{
    jm_input_close(input->reader);
    jm_limiter_free(&input->limiter);
    jm_tracker_close(input->tracker);
    input->reader = NULL;
    input->tracker = NULL;
}

static int read_on(struct jm_replay_input *input, struct jm_error *error)
{
    int result = 1;
    for (int i = 0; i < STEPS_AT_ONCE && result > 0 && !jm_limiter_is_holding(&input->limiter); i++)
        result = jm_input_step(input->reader, error);
    input->drained = result == 0;
    if (input->limiter.out_of_room || input->tracker->summary->state.out_of_room)
        return jm_fail(error, "out of memory, or more than %d GPUs or %d live processes on a node",
                       JM_MAX_GPUS, JM_MAX_LIVE_PROCESSES);
    return result > 0 ? !jm_limiter_is_holding(&input->limiter) : result;
}

static int load(struct jm_replay_input *input, struct jm_error *error)
{
    unload(input);
    input->opened_bytes = size_of(input);
    if (!(input->tracker = jm_tracker_open()))
        return jm_fail(error, "out of memory");
    jm_limiter_init(&input->limiter, &input->tracker->sink);
    input->reader = jm_input_open(path_of(input), &input->options, &input->limiter.sink, error);
    int result = input->reader ? 1 : -1;
    while (result > 0)
        result = read_on(input, error);
    return result;
}

/* A program that logs into a pipe may take a while to say enough to be recognised. */
static int load_from_pipe(struct jm_replay_input *input, struct jm_error *error)
{
    if (jm_spool_open(&input->spool, input->name, error) != 0)
        return -1;
    int result;
    do {
        if (jm_spool_copy(&input->spool, FIRST_COPY_MS, error) != 0)
            return -1;
        result = load(input, error);
    } while (pipe_is_open(input) && (result < 0 ? input->opened_bytes < ENOUGH_TO_JUDGE_BYTES
                                                : input->tracker->summary->state.ticks == 0));
    return result;
}

struct jm_replay_input *jm_replay_input_open(const char *name,
                                             const struct jm_input_options *options, bool seekable,
                                             struct jm_error *error)
{
    struct jm_replay_input *input = calloc(1, sizeof *input);
    if (!input) {
        jm_fail(error, "out of memory");
        return NULL;
    }
    struct stat status;
    bool is_file = strcmp(name, "-") != 0 && stat(name, &status) == 0 && S_ISREG(status.st_mode);
    int64_t age_ms = is_file ? JM_MAX(jm_unix_ms() - status.st_mtime * 1000 - 999, 0) : 0;
    *input = (struct jm_replay_input){
        .name = name,
        .options = *options,
        .spooled = seekable && !is_file,
        .newest_ms = JM_NONE,
        .arrived_ns = jm_monotonic_ns() - JM_MIN(age_ms, JM_MAX_TIME_MS) * JM_NS_PER_MS,
    };
    if ((input->spooled ? load_from_pipe : load)(input, error) == 0)
        return input;
    name_the_input(input, error);
    jm_replay_input_close(input);
    return NULL;
}

void jm_replay_input_close(struct jm_replay_input *input)
{
    if (!input)
        return;
    unload(input);
    if (input->spooled)
        jm_spool_close(&input->spool);
    free(input);
}

/*
 * A file is first read as a finished one, since only then is its last line judged and its damage
 * told. If it grows after all, it is read again as one to follow.
 */
static int seek(struct jm_replay_input *input, int64_t time_ms, struct jm_error *error)
{
    const struct jm_state *state = &input->tracker->summary->state;
    if (input->spooled && jm_spool_copy(&input->spool, 0, error) != 0)
        return -1;
    bool has_grown =
        input->drained && !input->options.follow && size_of(input) > input->opened_bytes;
    input->options.follow |= has_grown;
    if (has_grown || state->time_ms > JM_MAX(time_ms, input->tracker->first_ms))
        return load(input, error) == 0 ? 1 : -1;
    jm_limiter_set_limit(&input->limiter, time_ms);
    if (jm_limiter_is_holding(&input->limiter) || (input->drained && !input->options.follow))
        return 0;
    return read_on(input, error);
}

int jm_replay_input_seek(struct jm_replay_input *input, int64_t time_ms, struct jm_error *error)
{
    int result = seek(input, time_ms, error);
    if (result < 0)
        return name_the_input(input, error);
    int64_t now_ms = input->tracker->summary->state.time_ms;
    if (now_ms > input->newest_ms && input->options.follow)
        input->arrived_ns = jm_monotonic_ns();
    input->newest_ms = JM_MAX(input->newest_ms, now_ms);
    return result;
}

bool jm_replay_input_awaits_more(const struct jm_replay_input *input)
{
    const struct jm_state *state = &input->tracker->summary->state;
    if (!input->drained || jm_limiter_is_holding(&input->limiter))
        return false;
    /* Without an end record, it counts as finished unless it is seen to be written. */
    if (state->header.lacks.end)
        return input->spooled ? pipe_is_open(input) : input->options.follow;
    return !state->ended;
}
