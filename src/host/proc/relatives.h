/* Processes that stand beside a command because of how it was started, and are no work of their
 * own. */
#ifndef JM_HOST_PROC_RELATIVES_H
#define JM_HOST_PROC_RELATIVES_H

#include "host/proc/process_table.h"

bool jm_is_at_or_above(const struct jm_procfs *procfs, pid_t pid, pid_t command);

/* Whether it feeds the command through a pipe, or takes its output, as `| tee log` does. */
bool jm_is_in_pipeline(struct jm_process_table *table, pid_t pid, const struct jm_proc_stat *stat,
                       pid_t command);

#endif
