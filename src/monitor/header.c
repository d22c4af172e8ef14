#include "monitor/header.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "host/proc/process_identity.h"

void jm_target_variable(const struct jm_target *target, const struct jm_procfs *procfs,
                        const char *name, char *value, size_t size)
{
    bool is_own = target->launch || (target->kind == JM_TARGET_JOB && !target->job_id);
    const char *own = is_own ? getenv(name) : NULL;
    jm_text_copy(value, size, own ? own : "");
    if (target->pid && !target->launch)
        jm_process_variable(procfs, target->pid, name, value, size);
}

#define READ_VARIABLE(name, field)                                                                 \
    jm_target_variable(target, procfs, (name), (field), sizeof(field))

static void describe_slurm(struct jm_scheduler_job *slurm, const struct jm_target *target,
                           const struct jm_procfs *procfs)
{
    char restarts[8];
    READ_VARIABLE("SLURM_JOB_ID", slurm->id);
    if (!*slurm->id)
        return;
    JM_TEXT_SET(slurm->scheduler, "slurm");
    READ_VARIABLE("SLURM_STEP_ID", slurm->step);
    READ_VARIABLE("SLURM_JOB_NAME", slurm->name);
    READ_VARIABLE("SLURM_JOB_USER", slurm->user);
    READ_VARIABLE("SLURM_JOB_PARTITION", slurm->partition);
    READ_VARIABLE("SLURM_CLUSTER_NAME", slurm->cluster);
    READ_VARIABLE("SLURM_JOB_NODELIST", slurm->node_list);
    READ_VARIABLE("SLURM_RESTART_COUNT", restarts);
    slurm->restart_count = abs((int)strtol(restarts, NULL, 10));
}

static void name_node(char *node, size_t size)
{
    char host[256] = "";
    const char *slurm_name = getenv("SLURMD_NODENAME");
    gethostname(host, sizeof host - 1);
    host[strcspn(host, ".")] = '\0';
    jm_text_copy(node, size, slurm_name && *slurm_name ? slurm_name : host);
}

void jm_header_describe(struct jm_header *header, const struct jm_target *target,
                        const struct jm_procfs *procfs, int64_t start_unix_ms, int64_t interval_ms)
{
    *header = (struct jm_header){.origin = "jobmeter " JM_VERSION,
                                 .node_count = 1,
                                 .target = target->kind,
                                 .start_kind = JM_START_ZONED,
                                 .start_unix_ms = start_unix_ms,
                                 .utc_offset_s = jm_utc_offset_s(start_unix_ms),
                                 .interval_ms = interval_ms};
    name_node(header->node, sizeof header->node);
    jm_text_format(header->job_key, sizeof header->job_key, "%" PRId64 "-%d-%s", start_unix_ms,
                   getpid(), header->node);
    describe_slurm(&header->job, target, procfs);
    READ_VARIABLE("CUDA_VISIBLE_DEVICES", header->visible_devices);
    if (target->kind == JM_TARGET_PID)
        jm_process_arguments(procfs, target->pid, &header->command);
}

/* Recordings of one job that are made on several of its nodes belong together. */
void jm_header_describe_whole_job(struct jm_header *header, const struct jm_slurm_steps *slurm)
{
    JM_TEXT_SET(header->job.scheduler, "slurm");
    JM_TEXT_SET(header->job.id, slurm->census.job);
    header->job.step[0] = '\0';
    if (*slurm->census.node)
        JM_TEXT_SET(header->node, slurm->census.node);
    header->node_count = JM_MAX(slurm->allocation.nodes, 1);
    jm_text_format(header->job_key, sizeof header->job_key, "slurm-%s-%d-%s", header->job.id,
                   header->job.restart_count, header->job.cluster);
}
