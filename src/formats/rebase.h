/* Takes out of job and process samples what was counted, or peaked, before a window's start. */
#ifndef JM_FORMATS_REBASE_H
#define JM_FORMATS_REBASE_H

#include "model/state.h"

/* One metric of the job or of one process. */
struct jm_rebase {
    int64_t before;    /* a counter or a running peak, at the start */
    int64_t before_ms; /* when that was read, from the start: so 0 or less */
    int64_t highest;   /* a peak since */
};

/* Both arrays are indexed by metric. `readings` are as of the tick at `start_ms`. */
void jm_rebase_start(struct jm_rebase *metrics, const struct jm_reading *readings,
                     enum jm_scope scope, int64_t start_ms);

/* `time_ms` counts from the start. In a log, the job's peak is that of its summed RSS. */
void jm_rebase_sample(struct jm_rebase *metrics, struct jm_sample *sample, int64_t time_ms,
                      bool is_log);

#endif
