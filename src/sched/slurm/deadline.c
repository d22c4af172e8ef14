#include "sched/slurm/deadline.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/text.h"
#include "host/proc/proc_text.h"

enum {
    DAY_S = 24 * 3600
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
    while (**text == ':' && seconds >= 0 && seconds <= JM_NO_TIME_LIMIT_S) {
        ++*text;
        int64_t part = jm_next_number(text);
        seconds = part < 0 ? -1 : seconds * 60 + part;
    }
    bool in_range = seconds >= 0 && seconds <= JM_NO_TIME_LIMIT_S && days <= 365;
    return in_range ? days * DAY_S + seconds : -1;
}

bool jm_slurm_deadline_parse(const char *line, int64_t time_ms, struct jm_limits *limits)
{
    bool unlimited = jm_text_starts_with(line, "UNLIMITED");
    int64_t left_s = unlimited ? JM_NO_TIME_LIMIT_S : next_duration_s(&line);
    int64_t limit_s = unlimited ? JM_NO_TIME_LIMIT_S : next_duration_s(&line);
    if (left_s < 0 || limit_s <= 0)
        return false;
    jm_limits_set_deadline(limits, time_ms + left_s * 1000, limit_s);
    return true;
}

/* A user's defaults for squeue would filter the job out. */
void jm_slurm_deadline_ask(const char *job, struct jm_line_pipe *squeue)
{
    JM_ARRAY(char *) environment = {0};
    const char *argv[] = {"squeue", "--noheader", "--format=%L %l", "--jobs", job, NULL};
    for (char **entry = environ; *entry; entry++)
        if (!jm_text_starts_with(*entry, "SQUEUE_") &&
            JM_ARRAY_EXTEND(&environment, environment.count + 1))
            environment.items[environment.count - 1] = *entry;
    if (JM_ARRAY_EXTEND(&environment, environment.count + 1))
        jm_line_open(squeue, argv, environment.items);
    free(environment.items);
}
