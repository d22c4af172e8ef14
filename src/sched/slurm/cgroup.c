#include "sched/slurm/cgroup.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/descriptors.h"
#include "base/text.h"
#include "host/cgroup/figures.h"

#define STEP_PART "/step_"

enum {
    LEVELS_BELOW_JOB = 2 /* step, task */
};

/* Only the freezer, or v2, is sure to hold every process. */
static void open_line(struct jm_slurm_cgroup *cgroup, const char *mount, const char *line)
{
    char folder[PATH_MAX];
    const char *freezer = strstr(line, ":freezer:");
    jm_cgroup_add_membership(&cgroup->figures, mount, line);
    if (strstr(line, "::"))
        jm_cgroup_add_membership(&cgroup->listing, mount, line);
    else if (freezer && snprintf(folder, sizeof folder, "%s/freezer/%s", mount,
                                 freezer + strlen(":freezer:")) < PATH_MAX)
        jm_cgroup_add_folder(&cgroup->listing, AT_FDCWD, folder);
}

void jm_slurm_cgroup_open(struct jm_slurm_cgroup *cgroup, const char *mount, const char *membership)
{
    char *copy = strdup(membership);
    char *rest = copy;
    for (char *line; (line = strsep(&rest, "\n"));) {
        char *step = strstr(line, STEP_PART);
        if (!step)
            continue;
        *step = '\0';
        open_line(cgroup, mount, line);
    }
    free(copy);
}

void jm_slurm_cgroup_close(struct jm_slurm_cgroup *cgroup)
{
    jm_cgroup_close(&cgroup->figures);
    jm_cgroup_close(&cgroup->listing);
}

static void copy_part(const char *membership, const char *prefix, char *id, size_t size)
{
    const char *part = strstr(membership, "slurm") ? strstr(membership, prefix) : NULL;
    part = part ? part + strlen(prefix) : "";
    jm_text_format(id, size, "%.*s", (int)strcspn(part, "/\n"), part);
}

void jm_slurm_cgroup_job(const char *membership, char *job, size_t size)
{
    copy_part(membership, "/job_", job, size);
}

void jm_slurm_cgroup_step(const char *membership, char *step, size_t size)
{
    copy_part(membership, STEP_PART, step, size);
}

static struct jm_cgroup open_step(const struct jm_slurm_cgroup *cgroup, const char *step)
{
    char whole[64];
    char tasks[64];
    struct jm_cgroup folders = {0};
    snprintf(whole, sizeof whole, "step_%s", step);
    /* Under v2 slurmstepd is in the step too, beside this folder. */
    snprintf(tasks, sizeof tasks, "step_%s/user", step);
    for (size_t i = 0; i < cgroup->figures.count; i++)
        if (!jm_cgroup_add_folder(&folders, cgroup->figures.folders[i], tasks))
            jm_cgroup_add_folder(&folders, cgroup->figures.folders[i], whole);
    return folders;
}

int64_t jm_slurm_cgroup_step_limit(const struct jm_slurm_cgroup *cgroup, const char *step)
{
    struct jm_limits of_job = {0}, of_step = {0};
    struct jm_cgroup folders = open_step(cgroup, step);
    jm_cgroup_limit(&folders, &of_step);
    jm_cgroup_limit(&cgroup->figures, &of_job);
    jm_cgroup_close(&folders);
    return of_step.memory_bytes != of_job.memory_bytes ? of_step.memory_bytes : 0;
}

int64_t jm_slurm_cgroup_step_cpu_ns(const struct jm_slurm_cgroup *cgroup, const char *step)
{
    struct jm_cgroup folders = open_step(cgroup, step);
    struct jm_cgroup_figures from_zero = {.started = true};
    struct jm_sample sample = {0};
    JM_FOR_EACH_METRIC (metric, JM_SCOPE_JOB)
        from_zero.lacking[metric] = metric != JM_JOB_CPU_TIME;
    jm_cgroup_sample(&folders, &from_zero, &sample);
    jm_cgroup_close(&folders);
    struct jm_value cpu = sample.values[JM_JOB_CPU_TIME];
    return jm_present(cpu) ? cpu.raw * JM_NS_PER_MS : -1;
}

static int64_t oom_kills_below(int at_fd, const char *name, int levels)
{
    char text[256];
    int fd = openat(at_fd, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC | O_NOFOLLOW);
    jm_read_file(fd, "memory.oom_control", text, sizeof text);
    int64_t kills = jm_number_after(text, "oom_kill ");
    DIR *entries = kills >= 0 && levels > 0 ? fdopendir(fd) : NULL;
    if (!entries) {
        jm_close(&fd);
        return kills;
    }
    for (const struct dirent *entry; (entry = readdir(entries));) {
        bool is_folder = entry->d_type == DT_DIR && entry->d_name[0] != '.';
        int64_t below = is_folder ? oom_kills_below(fd, entry->d_name, levels - 1) : 0;
        kills += JM_MAX(below, 0);
    }
    closedir(entries);
    return kills;
}

int64_t jm_slurm_cgroup_v1_oom_kills(struct jm_slurm_cgroup *cgroup)
{
    for (size_t i = 0; i < cgroup->figures.count; i++) {
        int64_t in_sight = oom_kills_below(cgroup->figures.folders[i], ".", LEVELS_BELOW_JOB);
        if (in_sight < 0)
            continue;
        cgroup->oom_kills += JM_MAX(in_sight - cgroup->oom_kills_in_sight, 0);
        cgroup->oom_kills_in_sight = in_sight;
        return cgroup->oom_kills;
    }
    return -1;
}
