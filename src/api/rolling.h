/*
 * A summary that can run for months. Where a report keeps the most significant processes and the
 * first events, this keeps the latest processes that were on a GPU, and their XID errors.
 */
#ifndef JM_API_ROLLING_H
#define JM_API_ROLLING_H

#include "analysis/summary.h"

enum {
    JM_MAX_ENDED_PROCESSES = 10000
};

struct jm_ended_process {
    struct jm_account *account;
    int64_t tick; /* in which its account closed */
};

struct jm_rolling {
    struct jm_sink sink; /* the records go in here */
    struct jm_summary *summary;
    uint64_t keep_ms, keep_ticks;            /* after a process's end; 0 sets no limit */
    JM_ARRAY(struct jm_ended_process) ended; /* oldest first */
    bool overflowed;                         /* some were forgotten for lack of room */
    bool in_tick;
    struct jm_event trouble; /* why the GPUs are not being read; its kind is empty while they are */
    bool xids_lost;          /* some within the following span found no room */
    int64_t xids_lost_from_ms, xids_lost_until_ms;
};

/* `rolling` starts as all zeros. False when memory ran out. */
bool jm_rolling_open(struct jm_rolling *rolling);
void jm_rolling_close(struct jm_rolling *rolling);

/* A cursor over the accounts: the ended ones, then the others. `at` starts at 0; NULL ends it. */
const struct jm_account *jm_rolling_next(const struct jm_rolling *rolling, size_t *at);

#endif
