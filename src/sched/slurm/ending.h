/* Asks Slurm how a job ended, for a recorder that was not its parent. */
#ifndef JM_SCHED_SLURM_ENDING_H
#define JM_SCHED_SLURM_ENDING_H

#include "model/record.h"

void jm_slurm_ask_end(const char *id, struct jm_end *end);

#endif
