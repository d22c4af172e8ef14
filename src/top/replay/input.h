/* One node's INPUT, wound to any of its ticks. To wind back is to read it again from its start. */
#ifndef JM_TOP_REPLAY_INPUT_H
#define JM_TOP_REPLAY_INPUT_H

#include <sys/types.h>

#include "input/input.h"
#include "top/model/tracker.h"
#include "top/replay/limiter.h"
#include "top/replay/spool.h"

struct jm_replay_input {
    const char *name;
    struct jm_input_options options; /* `follow` is set once the file is seen to grow */
    bool spooled;
    struct jm_spool spool;
    struct jm_input *reader;
    struct jm_limiter limiter;
    struct jm_tracker *tracker;
    off_t opened_bytes;
    bool drained;       /* all that the file holds has been read */
    int64_t newest_ms;  /* the latest tick ever read */
    int64_t arrived_ns; /* when that tick was written, as near as can be told */
};

/* Reads up to the first tick. Without `seekable` a pipe is not copied, and cannot be wound back. */
struct jm_replay_input *jm_replay_input_open(const char *name,
                                             const struct jm_input_options *options, bool seekable,
                                             struct jm_error *error);
void jm_replay_input_close(struct jm_replay_input *input);

/* Winds a little toward the last tick up to that time. Returns 1 until it is there, 0, or -1. */
int jm_replay_input_seek(struct jm_replay_input *input, int64_t time_ms, struct jm_error *error);

/* Whether it stands at the end of what was written, with more to be expected. */
bool jm_replay_input_awaits_more(const struct jm_replay_input *input);

#endif
