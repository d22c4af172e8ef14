/* The few figures of a job that a list of very many needs. */
#ifndef JM_ANALYSIS_TOTALS_H
#define JM_ANALYSIS_TOTALS_H

#include "analysis/job.h"

/* False when memory ran out. */
bool jm_totals_of(const struct jm_job *job, struct jm_totals *totals);

#endif
