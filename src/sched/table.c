#include "sched/table.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "sched/launchers.h"
#include "sched/others.h"
#include "sched/slurm/slurm.h"

/* Where schedulers nest, the first that answers wins. */
static const struct jm_scheduler *const schedulers[] = {&jm_slurm,       &jm_pbs,  &jm_lsf,
                                                        &jm_grid_engine, &jm_flux, &jm_flux_batch};

enum {
    SCHEDULER_COUNT = JM_COUNT_OF(schedulers)
};

const struct jm_scheduler *jm_scheduler_named(const char *name)
{
    for (size_t i = 0; i < SCHEDULER_COUNT; i++)
        if (strcmp(schedulers[i]->name, name) == 0)
            return schedulers[i];
    return NULL;
}

const struct jm_scheduler *jm_scheduler_of_process(const struct jm_procfs *procfs, pid_t pid)
{
    for (size_t i = 0; i < SCHEDULER_COUNT; i++)
        if (jm_scheduler_detect(schedulers[i], procfs, pid))
            return schedulers[i];
    return NULL;
}

const struct jm_scheduler *jm_scheduler_of_id(const char *id)
{
    for (size_t i = 0; i < SCHEDULER_COUNT; i++)
        if (schedulers[i]->members && schedulers[i]->is_job_id && schedulers[i]->is_job_id(id))
            return schedulers[i];
    return NULL;
}

void jm_job_of_pid(const struct jm_procfs *procfs, pid_t pid, char *id, size_t size)
{
    *id = '\0';
    for (size_t i = 0; i < SCHEDULER_COUNT && !*id; i++)
        jm_scheduler_job_of_pid(schedulers[i], procfs, pid, id, size);
}

void jm_scheduler_node_name(char *name, size_t size)
{
    *name = '\0';
    for (size_t i = 0; i < SCHEDULER_COUNT && !*name; i++)
        if (schedulers[i]->variables.node)
            jm_process_variable(NULL, JM_THIS_PROCESS, schedulers[i]->variables.node, name, size);
}

/* An MPI's ranks inherit the variables of the step that started its daemons, so they come first. */
bool jm_find_rank(char *const *command, struct jm_rank_place *place)
{
    if (jm_find_launched_rank(place))
        return true;
    for (size_t i = 0; i < SCHEDULER_COUNT; i++)
        if (schedulers[i]->find_rank && schedulers[i]->find_rank(place))
            return true;
    return jm_find_torchrun_node(command, place);
}

const struct jm_remote_calls *jm_find_launcher(const struct jm_process_table *table)
{
    for (size_t i = 0; i < SCHEDULER_COUNT; i++) {
        const struct jm_remote_calls *remote = schedulers[i]->remote;
        JM_FOR_EACH_PROCESS (process, table)
            if (remote && remote->is_launcher(process))
                return remote;
    }
    return NULL;
}

struct jm_node_jobs {
    void *caches[SCHEDULER_COUNT];
};

struct jm_node_jobs *jm_node_jobs_open(void)
{
    return calloc(1, sizeof(struct jm_node_jobs));
}

void jm_node_jobs_close(struct jm_node_jobs *jobs)
{
    for (size_t i = 0; jobs && i < SCHEDULER_COUNT; i++)
        if (jobs->caches[i])
            schedulers[i]->members->free_cache(jobs->caches[i]);
    free(jobs);
}

void jm_node_jobs_visit(struct jm_node_jobs *jobs, const struct jm_procfs *procfs,
                        jm_job_visitor *visit, void *context)
{
    for (size_t i = 0; i < SCHEDULER_COUNT; i++)
        if (schedulers[i]->members)
            schedulers[i]->members->list_jobs(&jobs->caches[i], procfs, visit, context);
}
