/* Which of a job's nodes are missing from its recordings, or stop early. */
#ifndef JM_ANALYSIS_MISSING_NODES_H
#define JM_ANALYSIS_MISSING_NODES_H

#include "analysis/job.h"

/* How many nodes the job ran on: those that its headers announce, or else those at hand. */
size_t jm_job_expected_nodes(const struct jm_job *job);

/*
 * Calls `visit` with the name of each node that has no recording. It names none where the
 * scheduler's list does not account for exactly the nodes that are missing, as when a step used
 * only some.
 */
void jm_job_visit_missing_nodes(const struct jm_job *job,
                                void (*visit)(const char *name, void *context), void *context);

/* Whether a node's recording stops before the rest of the job does. */
bool jm_node_is_cut_short(const struct jm_job *job, const struct jm_summary *node);

#endif
