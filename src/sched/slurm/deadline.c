#include "sched/slurm/deadline.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "host/sampler.h"

enum {
    DAY_S = 24 * 3600,
    NO_LIMIT_S = 365 * DAY_S /* the end that Slurm gives a job without one */
};

/* "[[DAYS-]HOURS:]MINUTES:SECONDS", or -1. */
static int64_t next_duration_s(const char **text)
{
    int64_t days = 0;
    int64_t seconds = jm_next_number(text);
    if (**text == '-' && seconds >= 0) {
        ++*text;
        days = seconds;
        seconds = jm_next_number(text);
    }
    if (**text != ':')
        return -1;
    while (**text == ':' && seconds >= 0 && seconds <= NO_LIMIT_S) {
        ++*text;
        int64_t part = jm_next_number(text);
        seconds = part < 0 ? -1 : seconds * 60 + part;
    }
    return seconds < 0 || seconds > NO_LIMIT_S || days > 365 ? -1 : days * DAY_S + seconds;
}

/* A deadline that never comes still tells a cancel from a time limit. */
static void set_deadline(struct jm_limits *limits, int64_t deadline_ms, int64_t limit_s)
{
    bool unlimited = limit_s >= NO_LIMIT_S;
    limits->deadline_ms = unlimited ? JM_MAX_TIME_MS : deadline_ms ? deadline_ms : 1;
    limits->time_limit_s = unlimited ? 0 : limit_s;
}

bool jm_slurm_deadline_parse(const char *line, int64_t time_ms, struct jm_limits *limits)
{
    bool unlimited = jm_text_starts_with(line, "UNLIMITED");
    int64_t left_s = unlimited ? NO_LIMIT_S : next_duration_s(&line);
    int64_t limit_s = unlimited ? NO_LIMIT_S : next_duration_s(&line);
    if (left_s < 0 || limit_s <= 0)
        return false;
    set_deadline(limits, time_ms + left_s * 1000, limit_s);
    return true;
}

static void hear_squeue(struct jm_companion *companion, int64_t time_ms)
{
    struct jm_slurm_deadline *deadline =
        JM_CONTAINER_OF(companion, struct jm_slurm_deadline, companion);
    /* The parts of a heterogeneous job have a line each, and the first is the one asked for. */
    for (const char *line; (line = jm_slurm_line_next(&deadline->squeue));)
        if (deadline->limits->deadline_ms == 0)
            jm_slurm_deadline_parse(line, time_ms, deadline->limits);
    if ((companion->fd = deadline->squeue.fd) < 0)
        jm_slurm_line_close(&deadline->squeue);
}

/* A user's defaults for squeue would filter the job out. */
static void ask_squeue(struct jm_slurm_deadline *deadline, const char *job)
{
    JM_ARRAY(char *) environment = {0};
    const char *argv[] = {"squeue", "--noheader", "--format=%L %l", "--jobs", job, NULL};
    for (char **entry = environ; *entry; entry++)
        if (!jm_text_starts_with(*entry, "SQUEUE_") &&
            JM_ARRAY_EXTEND(&environment, environment.count + 1))
            environment.items[environment.count - 1] = *entry;
    if (JM_ARRAY_EXTEND(&environment, environment.count + 1))
        jm_slurm_line_open(&deadline->squeue, argv, environment.items);
    free(environment.items);
}

void jm_slurm_deadline_open(struct jm_slurm_deadline *deadline, struct jm_monitor *monitor)
{
    struct jm_members *members = &jm_monitor_host(monitor)->members;
    const struct jm_slurm_allocation *allocation = &members->slurm.allocation;
    *deadline = (struct jm_slurm_deadline){.limits = &members->limits, .squeue.fd = -1};
    if (!members->slurm.active)
        return;
    if (allocation->start_unix_s && allocation->end_unix_s > allocation->start_unix_s) {
        set_deadline(deadline->limits,
                     allocation->end_unix_s * 1000 - jm_monitor_header(monitor)->start_unix_ms,
                     allocation->end_unix_s - allocation->start_unix_s);
        return;
    }
    ask_squeue(deadline, members->slurm.census.job);
    deadline->companion = (struct jm_companion){.fd = deadline->squeue.fd, .attend = hear_squeue};
    jm_monitor_accompany(monitor, &deadline->companion);
}

void jm_slurm_deadline_close(struct jm_slurm_deadline *deadline)
{
    jm_slurm_line_close(&deadline->squeue);
}
