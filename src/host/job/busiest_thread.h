/* How near a job's busiest main thread is to a whole core: the mark of a serial bottleneck. */
#ifndef JM_HOST_JOB_BUSIEST_THREAD_H
#define JM_HOST_JOB_BUSIEST_THREAD_H

#include "host/proc/process_table.h"

/* Over the `step_ns` that ended with the table's last round, at `now_ns`. */
struct jm_value jm_busiest_thread(struct jm_process_table *table, int64_t now_ns, int64_t step_ns);

#endif
