/*
 * The recorder's side of the link to the job's parent. It shares the job's process group, so it can
 * tell the parent which signals went to the whole group and must not be passed on a second time.
 */
#ifndef JM_LAUNCH_PARENT_LINK_H
#define JM_LAUNCH_PARENT_LINK_H

#include "monitor/monitor.h"

struct jm_parent_link {
    struct jm_launch *launch;
    pid_t job;
    int fd;
    int opener_fd; /* the socket of the parent's launch/memory_opener.h, or -1 */
    int marks_fd;  /* as in the launch plan */
    struct jm_monitor *monitor;
    int signals_recorded;
};

/*
 * Answers the parent from a thread of its own, records the job's signals, and stops the monitor
 * when the job ends. The monitor must then last as long as the process. False if no thread could
 * start.
 */
bool jm_parent_link_start(struct jm_parent_link *parent_link, struct jm_monitor *monitor);

/* Answers the parent in this thread. True when the job has ended, false if the parent died. */
bool jm_parent_link_serve(struct jm_parent_link *parent_link,
                          void (*on_signal)(void *context, int signal), void *context);

/* Posts an event for a signal to the job, unless it is routine. `recorded` counts the events. */
void jm_record_signal(struct jm_monitor *monitor, int signal, int *recorded);

/* Has the parent write to stderr. Empty text tells it, after the job's end, to wait some more. */
void jm_parent_link_say(const struct jm_parent_link *parent_link, const char *text);

#endif
