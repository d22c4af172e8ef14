/* Frames of a target as it runs: one for each tick, and one for the end. */
#ifndef JM_TOP_MODEL_LIVE_H
#define JM_TOP_MODEL_LIVE_H

#include "base/user_names.h"
#include "monitor/monitor.h"
#include "top/model/frame.h"
#include "top/model/tracker.h"

/* Its owner embeds one, sets `take`, and runs and stops the monitor. */
struct jm_live {
    /* Takes over the frame, which is NULL when memory ran out. Called in the monitor's thread. */
    void (*take)(struct jm_live *live, struct jm_frame *frame);

    struct jm_monitor *monitor;
    struct jm_sink sink;
    struct jm_tracker *tracker;
    struct jm_user_names *users;
};

/* Close it even when this fails. */
int jm_live_open(struct jm_live *live, const struct jm_monitor_options *options,
                 struct jm_error *error);
void jm_live_close(struct jm_live *live);

#endif
