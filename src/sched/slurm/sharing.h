/* Whether a target has its allocation to itself, so that its use says what to ask for. */
#ifndef JM_SCHED_SLURM_SHARING_H
#define JM_SCHED_SLURM_SHARING_H

#include "sched/slurm/processes.h"

/* Whether any of the job's processes outside the table does real work. After an update. */
bool jm_slurm_others_work(const struct jm_slurm_processes *processes,
                          struct jm_process_table *table);

#endif
