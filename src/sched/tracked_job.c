#include "sched/tracked_job.h"

#include <assert.h>
#include <string.h>

#include "sched/launchers.h"
#include "sched/table.h"

int jm_tracked_job_open(struct jm_tracked_job *job, const struct jm_scheduler *scheduler,
                        struct jm_members *members, struct jm_error *error)
{
    const struct jm_procfs *procfs = &members->table->procfs;
    const char *wanted = members->target.job_id;
    *job = (struct jm_tracked_job){.members = members,
                                   .whole = wanted != NULL,
                                   .example = JM_THIS_PROCESS,
                                   .uid = JM_NONE,
                                   .deadline_query.fd = -1};
    if (!scheduler)
        return wanted ? jm_fail(error, "'%s' is not the id of any scheduler's job", wanted) : 0;
    if (!wanted) {
        jm_process_variable(procfs, JM_THIS_PROCESS, scheduler->variables.id, job->id,
                            sizeof job->id);
        if (scheduler->is_job_id && !scheduler->is_job_id(job->id))
            return 0;
        jm_scheduler_node_name(job->node, sizeof job->node);
    }
    assert(scheduler->members || (!wanted && !scheduler->remote));
    job->scheduler = scheduler;
    if (scheduler->members) {
        if (scheduler->members->open(job, error) != 0)
            return -1;
        job->source.update = scheduler->members->update;
        members->source = &job->source;
    }
    if (scheduler->allocation)
        job->allocation = scheduler->allocation(procfs, job->example);
    if (job->whole)
        members->limits.nodes = job->allocation.nodes;
    return 0;
}

void jm_tracked_job_close(struct jm_tracked_job *job)
{
    jm_line_close(&job->deadline_query);
    if (job->scheduler && job->scheduler->members)
        job->scheduler->members->close(job);
}

void jm_tracked_job_find_deadline(struct jm_tracked_job *job, int64_t start_unix_ms)
{
    const struct jm_allocation *allocation = &job->allocation;
    if (allocation->start_unix_s && allocation->end_unix_s > allocation->start_unix_s)
        jm_limits_set_deadline(&job->members->limits, allocation->end_unix_s * 1000 - start_unix_ms,
                               allocation->end_unix_s - allocation->start_unix_s);
    else if (job->scheduler && job->scheduler->ask_deadline)
        job->scheduler->ask_deadline(job->id, &job->deadline_query);
}

/* A job of several parts has a line for each, and the first is the one asked for. */
static void read_deadline(struct jm_tracked_job *job, int64_t time_ms)
{
    struct jm_limits *limits = &job->members->limits;
    for (const char *line; (line = jm_line_next(&job->deadline_query));)
        if (limits->deadline_ms == 0)
            job->scheduler->parse_deadline(line, time_ms, limits);
    if (job->deadline_query.fd < 0)
        jm_line_close(&job->deadline_query);
}

void jm_tracked_job_update_limits(struct jm_tracked_job *job, int64_t time_ms)
{
    if (job->deadline_query.fd >= 0)
        read_deadline(job, time_ms);
    jm_allocation_limit(&job->allocation, job->members->shares_allocation, &job->members->limits);
}

static bool runs_docker_below(const struct jm_members *members)
{
    char text[512];
    JM_FOR_EACH_PROCESS (process, members->table) {
        bool is_docker = jm_live_member(process) && strcmp(process->stat.name, "docker") == 0;
        ssize_t length = is_docker ? jm_procfs_read(&members->table->procfs, process->pid,
                                                    "cmdline", text, sizeof text)
                                   : 0;
        if (length > 0 && memmem(text, (size_t)length, "\0run", sizeof "\0run"))
            return members->container.command.runtime == JM_RUNTIME_NONE;
    }
    return false;
}

const char *jm_tracked_job_stray_launcher(const struct jm_tracked_job *job, int64_t time_ms)
{
    const int64_t ranks_start_ms = 30000;
    const struct jm_remote_calls *remote =
        job->scheduler ? NULL : jm_find_launcher(job->members->table);
    if (remote)
        return remote->outside_job;
    if (runs_docker_below(job->members))
        return "the job starts a Docker container, whose work is not measured. To measure it, put "
               "jobmeter right before it: jobmeter run -- docker run ...";
    return jm_warning_of_remote_ranks(job->members->table,
                                      job->allocation.nodes > 1 && time_ms > ranks_start_ms);
}
