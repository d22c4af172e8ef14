/* Launchers of ranks that are no scheduler's own: MPI's, Flux's and torchrun. */
#ifndef JM_SCHED_LAUNCHERS_H
#define JM_SCHED_LAUNCHERS_H

#include "sched/scheduler.h"

/* Whether this process is one of several that such a launcher has started. */
bool jm_find_launched_rank(struct jm_rank_place *place);

/* Whether the command is one node's torchrun of several. */
bool jm_find_torchrun_node(char *const *command, struct jm_rank_place *place);

/* A warning if a member is an mpirun with ranks on other nodes; else NULL. `may_span_nodes`: the
 * job has several, and ranks have had time to start. */
const char *jm_warning_of_remote_ranks(const struct jm_process_table *table, bool may_span_nodes);

#endif
