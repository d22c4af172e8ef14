#include "sched/scheduler.h"

#include <string.h>

#include "base/array.h"
#include "sched/slurm/slurm.h"

static const struct jm_scheduler *const schedulers[] = {&jm_slurm};

const struct jm_scheduler *jm_scheduler_named(const char *name)
{
    for (size_t i = 0; i < JM_COUNT_OF(schedulers); i++)
        if (strcmp(schedulers[i]->name, name) == 0)
            return schedulers[i];
    return NULL;
}
