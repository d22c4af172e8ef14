/* What a frame is made from. */
#ifndef JM_TOP_MODEL_FRAME_SOURCE_H
#define JM_TOP_MODEL_FRAME_SOURCE_H

#include "base/user_names.h"
#include "top/model/tracker.h"

struct jm_node_source {
    const struct jm_tracker *tracker;
    int64_t offset_ms; /* of its start from the job's */
    int64_t age_ms;    /* these two as in jm_frame_node */
    bool awaited;
    bool stops_early; /* its file is read to the end, and lacks the end that another node has */
};

struct jm_frame_source {
    const struct jm_node_source *nodes; /* in order of name */
    size_t node_count;
    bool live;
    struct jm_user_names *users;
};

#endif
