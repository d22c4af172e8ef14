#include "serve/job_series.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "host/sampler.h"

enum {
    MOST_JOBS = 512,
    LONGEST_ID = 10 /* Slurm's ids have 32 bits */
};

struct jm_served_job {
    char id[LONGEST_ID + 1];
    int uid;
    int64_t start_ns;
    struct jm_host_sampler host; /* its sample is read in place, so it sends no records */
};

int jm_job_series_open(struct jm_job_series *series, struct jm_error *error)
{
    return jm_procfs_open(&series->procfs, "/proc", error);
}

static void close_job(struct jm_served_job *job)
{
    jm_host_close(&job->host);
    free(job);
}

void jm_job_series_close(struct jm_job_series *series)
{
    for (size_t i = 0; i < series->jobs.count; i++)
        close_job(series->jobs.items[i]);
    free(series->jobs.items);
    jm_slurm_census_close(&series->census);
    jm_procfs_close(&series->procfs);
}

/* It may come from a process's environment, which can hold anything. */
static bool is_job_id(const char *text)
{
    size_t digits = strspn(text, "0123456789");
    return digits > 0 && digits <= LONGEST_ID && text[digits] == '\0';
}

const char *jm_job_series_job_of(const struct jm_job_series *series, pid_t pid)
{
    const struct jm_slurm_resident *resident = jm_map_get(&series->census.by_pid, pid);
    return resident && is_job_id(resident->job) ? resident->job : "";
}

static bool is_served(const struct jm_job_series *series, const char *id)
{
    for (size_t i = 0; i < series->jobs.count; i++)
        if (strcmp(series->jobs.items[i]->id, id) == 0)
            return true;
    return false;
}

static bool add_job(struct jm_job_series *series, const char *id)
{
    size_t count = series->jobs.count;
    struct jm_served_job *job = count < MOST_JOBS ? calloc(1, sizeof *job) : NULL;
    struct jm_error error;
    if (!job)
        return false;
    JM_TEXT_SET(job->id, id);
    job->uid = JM_NONE;
    job->start_ns = jm_monotonic_ns();
    struct jm_target target = {.kind = JM_TARGET_JOB, .job_id = job->id};
    if (jm_host_open(&job->host, &target, job->start_ns, NULL, &error) != 0) {
        free(job);
        return false;
    }
    if (!JM_ARRAY_EXTEND(&series->jobs, count + 1)) {
        close_job(job);
        return false;
    }
    job->host.table.procfs.spare_descriptors /= MOST_JOBS;
    series->jobs.items[count] = job;
    return true;
}

/* Slurm holds the extern step open with a process of root's, whoever the job belongs to. */
static void find_user(const struct jm_job_series *series, struct jm_served_job *job)
{
    JM_FOR_EACH_PROCESS (process, &job->host.table) {
        if (job->uid != JM_NONE && job->uid != 0)
            return;
        const struct jm_slurm_resident *resident = jm_map_get(&series->census.by_pid, process->pid);
        if (resident && jm_live_member(process) && process->uid != JM_NONE &&
            (process->uid != 0 || strcmp(resident->step, "extern") != 0))
            job->uid = process->uid;
    }
}

static bool is_alive(const struct jm_job_series *series, pid_t pid)
{
    struct jm_proc_stat stat;
    return jm_procfs_stat(&series->procfs, pid, &stat) && !jm_stat_ended(&stat);
}

/* Opening a job searches /proc, so a crowd of them is spread over several ticks. */
static void add_new_jobs(struct jm_job_series *series, int64_t pause_ns)
{
    bool tried = false;
    jm_slurm_census_take(&series->census, &series->procfs);
    series->incomplete = false;
    for (size_t i = 0; i < series->census.residents.count; i++) {
        const struct jm_slurm_resident *resident = series->census.residents.items[i];
        if (!is_job_id(resident->job) || is_served(series, resident->job) ||
            !is_alive(series, resident->pid))
            continue;
        if (tried && jm_monotonic_ns() > pause_ns) {
            series->incomplete = true;
            return;
        }
        tried = true;
        if (!add_job(series, resident->job))
            series->incomplete |= is_alive(series, resident->pid);
    }
}

void jm_job_series_update(struct jm_job_series *series, int64_t pause_ns)
{
    add_new_jobs(series, pause_ns);
    size_t kept = 0;
    for (size_t i = 0; i < series->jobs.count; i++) {
        struct jm_served_job *job = series->jobs.items[i];
        jm_host_read(&job->host, (jm_monotonic_ns() - job->start_ns) / JM_NS_PER_MS, pause_ns);
        if (job->host.members.ended) {
            close_job(job);
            continue;
        }
        find_user(series, job);
        series->incomplete |= job->host.table.full || job->host.job.unreadable > 0;
        series->jobs.items[kept++] = job;
    }
    series->jobs.count = kept;
}

static void write_info(struct jm_buffer *out, struct jm_family *family, struct jm_labels labels,
                       const struct jm_host_sampler *host)
{
    const struct jm_job_figures *figures = &host->job;
    bool counted = host->members.cgroup_is_target && !figures->cgroup.lacking[JM_JOB_MEMORY];
    jm_labels_add(&labels, "cpu_source", figures->cpu_source ? figures->cpu_source : "");
    jm_labels_add(&labels, "memory_source", counted ? "cgroup" : "estimate");
    jm_prometheus_series(out, family, &labels, 1);
}

void jm_job_series_write(const struct jm_job_series *series, struct jm_user_names *names,
                         struct jm_buffer *out)
{
    struct jm_family info = {.name = "job_info", .help = "Always 1"};
    struct jm_prometheus_row *rows = calloc(series->jobs.count + 1, sizeof *rows);
    out->failed |= !rows;
    for (size_t i = 0; rows && i < series->jobs.count; i++) {
        const struct jm_served_job *job = series->jobs.items[i];
        jm_labels_add(&rows[i].labels, "slurm_job", job->id);
        struct jm_user_name user = jm_user_names_get(names, job->uid);
        if (user.pending) /* no series should start only to be renamed */
            continue;
        jm_labels_add(&rows[i].labels, "user", user.text);
        write_info(out, &info, rows[i].labels, &job->host);
        memcpy(rows[i].values, job->host.job.sample.values, sizeof rows[i].values);
    }
    jm_prometheus_rows(out, "job_", JM_SCOPE_JOB, rows, rows ? series->jobs.count : 0);
    free(rows);
}
