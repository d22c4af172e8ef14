/* Asks squeue when a job's time is up. */
#ifndef JM_SCHED_SLURM_DEADLINE_H
#define JM_SCHED_SLURM_DEADLINE_H

#include "sched/allocation.h"
#include "sched/line.h"

void jm_slurm_deadline_ask(const char *job, struct jm_line_pipe *squeue);

/* Takes squeue's "%L %l", as "9:59 1-00:00:00", received at `time_ms`. False for any other line. */
bool jm_slurm_deadline_parse(const char *line, int64_t time_ms, struct jm_limits *limits);

#endif
