/* How a job ended. A recorder writes only what it saw; the cause is judged here, from evidence. */
#ifndef JM_ANALYSIS_ENDING_H
#define JM_ANALYSIS_ENDING_H

#include "analysis/job.h"

/* JM_END_UNKNOWN also for a job that is still running. */
struct jm_end jm_job_end(const struct jm_job *job);

/* Whether any node has an end record. */
bool jm_job_has_end(const struct jm_job *job);

#endif
