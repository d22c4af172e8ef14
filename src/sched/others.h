/* The schedulers that are known only by their variables, their host files and one command each. */
#ifndef JM_SCHED_OTHERS_H
#define JM_SCHED_OTHERS_H

#include "sched/scheduler.h"

extern const struct jm_scheduler jm_pbs, jm_lsf, jm_grid_engine, jm_flux, jm_flux_batch;

#endif
