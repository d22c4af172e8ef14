/* The seam for batch schedulers. Each one is a table of callbacks, listed in scheduler.c. */
#ifndef JM_SCHED_SCHEDULER_H
#define JM_SCHED_SCHEDULER_H

#include "sched/words.h"

struct jm_scheduler {
    const char *name; /* as recordings and JSON spell it */
    const struct jm_scheduler_words *words;
};

/* NULL for the empty name of a job outside any scheduler, and for one that is not known. */
const struct jm_scheduler *jm_scheduler_named(const char *name);

#endif
