/* The INPUTs of one job, wound together along the job's time. */
#ifndef JM_TOP_REPLAY_REPLAY_H
#define JM_TOP_REPLAY_REPLAY_H

#include "input/input.h"
#include "input/input_list.h"
#include "top/model/frame.h"

struct jm_replay;

/* The list must outlive the replay. Without `seekable`, it may only be wound forward. */
struct jm_replay *jm_replay_open(const struct jm_input_list *inputs,
                                 const struct jm_input_options *options, bool seekable,
                                 struct jm_error *error);
void jm_replay_close(struct jm_replay *replay);

/*
 * Winds a little toward a position; JM_MAX_TIME_MS is the end, wherever that now is. Returns 1
 * until it is there, then 0; or -1.
 */
int jm_replay_seek(struct jm_replay *replay, int64_t position_ms, struct jm_error *error);

/* How much of the INPUTs lies behind, from 0 to 1. */
double jm_replay_progress(const struct jm_replay *replay);

/* Of the position that winding has reached. NULL when memory ran out. */
struct jm_frame *jm_replay_frame(struct jm_replay *replay);

#endif
