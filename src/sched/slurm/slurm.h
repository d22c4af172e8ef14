/* Slurm's row in the table of schedulers. */
#ifndef JM_SCHED_SLURM_SLURM_H
#define JM_SCHED_SLURM_SLURM_H

#include "sched/scheduler.h"

extern const struct jm_scheduler jm_slurm;
extern const struct jm_scheduler_words jm_slurm_words;

#endif
