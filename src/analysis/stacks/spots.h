/*
 * A spot is an activity at one line of the user's code: all that the analysis keeps of a stack.
 * Spots are numbered within a node. All zeros is empty.
 */
#ifndef JM_ANALYSIS_STACKS_SPOTS_H
#define JM_ANALYSIS_STACKS_SPOTS_H

#include "base/map.h"
#include "model/call_tree.h"

enum {
    JM_NO_SPOT = 0, /* of a stack that could not be read */
    JM_MAX_SPOTS = 4096
};

struct jm_spot {
    enum jm_activity activity;
    int place;              /* a frame, or 0 */
    int64_t worker_samples; /* in which a data loader's worker was fetching here */
};

struct jm_spots {
    JM_ARRAY(struct jm_spot) list;
    struct jm_map by_key;
};

/* Past the limit, new lines share one spot for each activity. */
int jm_spot_of(struct jm_spots *spots, const struct jm_call_tree *calls, int frame);
void jm_spots_free(struct jm_spots *spots);

/* One process's stacks in one tick. Each stands for an equal part of it. */
struct jm_spot_tick {
    int spots[JM_MAX_STACK_SAMPLES];
    int count;
    double seconds;
};

/* Time by spot, for the first few hundred spots. */
struct jm_spot_time {
    int spot;
    double seconds;
};

typedef JM_ARRAY(struct jm_spot_time) jm_spot_times;

void jm_spot_times_add(jm_spot_times *times, int spot, double seconds);

#endif
