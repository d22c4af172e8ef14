/* Rounds of Nsight Systems captures of the processes that are likely to use tensor cores. */
#ifndef JM_COMPAT_TENSOR_CAPTURES_H
#define JM_COMPAT_TENSOR_CAPTURES_H

#include <pthread.h>
#include <stdatomic.h>

#include "base/map.h"
#include "profile/nsys.h"
#include "top/model/frame.h"

struct jm_tensor_target {
    int pid;
    struct jm_nsys_session session;
    char stem[PATH_MAX];
    bool started;
};

struct jm_tensor_captures {
    int64_t interval_ms; /* from the start of one round to that of the next */
    int64_t due_ms;
    struct jm_map advised; /* the pids that were told how to launch */

    /* A round runs in a thread, since nsys takes seconds and the tables must go on. */
    JM_ARRAY(struct jm_tensor_target) targets;
    bool in_round;
    atomic_bool round_over, cut_short;
    pthread_t thread;
};

void jm_tensor_captures_init(struct jm_tensor_captures *captures, int64_t interval_ms);

/* Starts a round if one is due. All that there is to say goes to standard output, in whole lines.
 */
void jm_tensor_captures_consider(struct jm_tensor_captures *captures, const struct jm_frame *frame);

/* Ends a round early and waits for its reports, so that no session is left collecting. */
void jm_tensor_captures_finish(struct jm_tensor_captures *captures);

#endif
