/*
 * Keeps the GPU worker: starts it, asks it, and gives up on it. Nothing here blocks for long.
 *
 * A request is one byte. The reply is some lines of a recording, and then an empty line.
 */
#ifndef JM_MONITOR_WORKER_H
#define JM_MONITOR_WORKER_H

#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"

enum {
    JM_MAX_WORKER_ARGUMENTS = 8
};

struct jm_worker {
    const char *arguments[JM_MAX_WORKER_ARGUMENTS]; /* ended by NULL */
    pid_t pid;                                      /* 0 when there is none to reap */
    int fd;                                         /* -1 when there is none to talk to */
    int64_t start_ticks;                            /* with the pid, its identity */
    struct jm_buffer received;
    size_t reply_length;  /* of the whole reply at the start of `received`; else 0 */
    int64_t asked_ns;     /* when the unanswered request went out; else 0 */
    int64_t took_ns;      /* how long the latest reply took */
    int64_t dismissed_ns; /* when its socket closed */
    int signals_sent;
    int wait_status;       /* of the last one that was reaped */
    int64_t reaped_cpu_ns; /* of all those */
};

/* `worker` starts as all zeros but for its arguments, and fd = -1. The pid must be 0. */
int jm_worker_start(struct jm_worker *worker, struct jm_error *error);

/* Does nothing while a request is unanswered or a reply unused. */
void jm_worker_ask(struct jm_worker *worker);

/* When the socket is readable. At its end, or past a limit on size, the worker is dismissed. */
void jm_worker_receive(struct jm_worker *worker);

/* Closes the socket, which tells the worker to leave. */
void jm_worker_dismiss(struct jm_worker *worker);

/* For a dismissed worker, now and then: reaps it, or sends SIGTERM and later SIGKILL. */
void jm_worker_see_off(struct jm_worker *worker, int64_t patience_ns);

/* Dismisses it and waits a moment. One that is stuck in the kernel is left behind. */
void jm_worker_stop(struct jm_worker *worker);

int64_t jm_worker_cpu_ns(const struct jm_worker *worker);

#endif
