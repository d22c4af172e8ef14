#include "sched/slurm/slurm.h"

const struct jm_scheduler_words jm_slurm_words = {
    .title = "Slurm",
};
