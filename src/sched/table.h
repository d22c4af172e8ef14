/* The table of schedulers, and the questions that are put to each of them in turn. */
#ifndef JM_SCHED_TABLE_H
#define JM_SCHED_TABLE_H

#include "sched/scheduler.h"

/* NULL for the empty name of a job outside any scheduler, and for one that is not known. */
const struct jm_scheduler *jm_scheduler_named(const char *name);

/* The one whose job the process runs in, by its variables; NULL if there is none. */
const struct jm_scheduler *jm_scheduler_of_process(const struct jm_procfs *procfs, pid_t pid);

/* One that has ids of this form and can find a job's processes by them; NULL if there is none. */
const struct jm_scheduler *jm_scheduler_of_id(const char *id);

jm_job_finder jm_job_of_pid;

/* What a scheduler's variables call this node; empty if they do not say. */
void jm_scheduler_node_name(char *name, size_t size);

bool jm_find_rank(char *const *command, struct jm_rank_place *place);

/* The calls of a scheduler whose launcher is among the table's members; NULL if there is none. */
const struct jm_remote_calls *jm_find_launcher(const struct jm_process_table *table);

/* The jobs on this node. Open returns NULL when memory ran out; close takes NULL. */
struct jm_node_jobs *jm_node_jobs_open(void);
void jm_node_jobs_close(struct jm_node_jobs *jobs);
void jm_node_jobs_visit(struct jm_node_jobs *jobs, const struct jm_procfs *procfs,
                        jm_job_visitor *visit, void *context);

#endif
