/* What a monitor records of itself: its cost, the ticks that it missed, and its clocks. */
#ifndef JM_MONITOR_SELF_WATCH_H
#define JM_MONITOR_SELF_WATCH_H

#include "host/proc/process_table.h"
#include "monitor/worker.h"

/* Starts as all zeros. */
struct jm_self_watch {
    int64_t missed_ticks; /* not yet reported; the monitor adds to it */
    int64_t missed_reported_ms;
    int64_t clock_offset_ms; /* how far the wall clock is ahead of the monotonic one */
    int64_t cost_readings;
    struct jm_value memory;
};

/* Puts the CPU time and memory of jobmeter's processes into the job's sample. NULL ends the
 * workers. */
void jm_self_watch_add_cost(struct jm_self_watch *watch, const struct jm_process_table *table,
                            const struct jm_worker *const *workers, struct jm_sample *job);

/* Within a tick. `start_ns` and `start_unix_ms` are time 0 on the two clocks. */
void jm_self_watch_report_clock_jump(struct jm_self_watch *watch, struct jm_sink *sink,
                                     int64_t time_ms, int64_t start_ns, int64_t start_unix_ms);

/* Within a tick. */
void jm_self_watch_report_missed_ticks(struct jm_self_watch *watch, struct jm_sink *sink,
                                       int64_t time_ms, bool last_tick);

#endif
