/* Finds out when a Slurm job's time is up, and adds that to the monitor's limits. */
#ifndef JM_SCHED_SLURM_DEADLINE_H
#define JM_SCHED_SLURM_DEADLINE_H

#include "monitor/monitor.h"
#include "sched/slurm/line.h"

struct jm_slurm_deadline {
    struct jm_companion companion;
    struct jm_limits *limits;
    struct jm_slurm_line squeue;
};

/*
 * Before jm_monitor_run. Asks the controller once, unless the job's variables tell; outside Slurm
 * it does nothing. Close it after the run.
 */
void jm_slurm_deadline_open(struct jm_slurm_deadline *deadline, struct jm_monitor *monitor);
void jm_slurm_deadline_close(struct jm_slurm_deadline *deadline);

/* Takes squeue's "%L %l", as "9:59 1-00:00:00", received at `time_ms`. False for any other line. */
bool jm_slurm_deadline_parse(const char *line, int64_t time_ms, struct jm_limits *limits);

#endif
