#include "sched/slurm/slurm.h"

const struct jm_scheduler jm_slurm = {
    .name = "slurm",
    .words = &jm_slurm_words,
};
