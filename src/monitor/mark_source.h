/* Takes the pages of marks that the job's processes hand over, and turns away all others. */
#ifndef JM_MONITOR_MARK_SOURCE_H
#define JM_MONITOR_MARK_SOURCE_H

#include "host/marks/totals.h"
#include "host/sampler.h"
#include "monitor/poll_hook.h"

struct jm_mark_source {
    struct jm_poll_hook hook;
    struct jm_host_sampler *host;
    int64_t start_ns;
    int listener;
    JM_ARRAY(int) early_listeners; /* opened before the job started; each is emptied once */
    int64_t resume_ms;
    JM_ARRAY(int) connections; /* that have not said anything yet */
    struct jm_mark_totals totals;
    bool told_loss;
};

/* A socket that marking processes will find, or -1. */
int jm_marks_listen(void);

/* With a `listener` of -1 it does nothing. The caller adds the hook. */
void jm_mark_source_init(struct jm_mark_source *source, int listener, struct jm_host_sampler *host,
                         int64_t start_ns);
void jm_mark_source_free(struct jm_mark_source *source);

/* Before a tick, and within it. */
void jm_mark_source_take(struct jm_mark_source *source, int64_t time_ms);
void jm_mark_source_emit(struct jm_mark_source *source, int64_t time_ms);

#endif
