/*
 * A helper process for calls that may hang or crash: this starts it, asks it, times it out, reaps
 * it and starts another after a growing pause. Nothing here blocks for long.
 *
 * A request is a short line. The reply is some lines, and then an empty one.
 *
 * In each tick the owner calls jm_worker_start_if_due and jm_worker_ask, and later uses the reply
 * if there is one, calls jm_worker_check_timeout, and then jm_worker_handle_exit if it has exited.
 */
#ifndef JM_MONITOR_WORKER_H
#define JM_MONITOR_WORKER_H

#include "base/buffer.h"
#include "base/child.h"
#include "base/error.h"

enum {
    JM_MAX_WORKER_ARGUMENTS = 8
};

struct jm_worker_kind {
    const char *program;  /* below the install prefix */
    const char *name;     /* for messages: "the NAME crashed" */
    const char *provides; /* likewise: "PROVIDES are missing" */
    int64_t first_reply_timeout_ns, reply_timeout_ns;
};

struct jm_worker {
    const struct jm_worker_kind *kind;
    const char *argv[JM_MAX_WORKER_ARGUMENTS + 2];
    char **environment;

    /* Of the latest process. */
    struct jm_child child;
    int fd; /* -1 when there is none to talk to */
    struct jm_error start_error;
    int64_t started_ns, disconnected_ns;
    int signals_sent;
    bool answered; /* one of its replies has been used */
    bool exit_handled;

    /* Of the latest request. */
    struct jm_buffer received;
    size_t reply_length; /* of the whole reply at the start of `received`; else 0 */
    int64_t asked_ns;    /* when it went out, while it is unanswered; else 0 */
    int64_t took_ns;     /* how long its reply took */

    int failures; /* in a row */
    int64_t restart_ns;
    int64_t earlier_cpu_ns; /* of the processes before the latest */
};

/*
 * Starts nothing yet. It copies the environment, so call it on the program's own thread: the
 * library's host may call setenv while ours runs.
 */
void jm_worker_init(struct jm_worker *worker, const struct jm_worker_kind *kind);

/* The text must outlast the worker. */
void jm_worker_add_argument(struct jm_worker *worker, const char *argument);

/* Returns whether it tried to start a process. A start that fails counts as an exit. */
bool jm_worker_start_if_due(struct jm_worker *worker);

/* Does nothing while a request is unanswered or a reply unused. */
void jm_worker_ask(struct jm_worker *worker, const char *request);
/* Sends a line that gets no reply, and with it `fd` unless that is -1. Disconnects on failure. */
void jm_worker_tell(struct jm_worker *worker, const char *line, int fd);

static inline bool jm_worker_is_busy(const struct jm_worker *worker)
{
    return worker->fd >= 0 && worker->asked_ns != 0;
}

/* Call when the socket is readable. At its end, or past a limit on size, this disconnects. */
void jm_worker_receive(struct jm_worker *worker);

/* Drops the reply that has been used, which allows the next request. */
void jm_worker_drop_reply(struct jm_worker *worker);

/* Disconnects from a process whose reply is later than its kind allows. */
void jm_worker_check_timeout(struct jm_worker *worker);

/* Closes the socket, which tells the process to exit. If it stays it gets SIGTERM and SIGKILL. */
void jm_worker_disconnect(struct jm_worker *worker);

/* True from a disconnection or a failed start until jm_worker_handle_exit. */
static inline bool jm_worker_has_exited(const struct jm_worker *worker)
{
    return worker->fd < 0 && !worker->exit_handled;
}

/* Sets the time of the next start, if `restart`, and describes the exit for the user. */
void jm_worker_handle_exit(struct jm_worker *worker, bool restart, char *message, size_t size);

/* Of all its processes so far. */
int64_t jm_worker_cpu_ns(const struct jm_worker *worker);

/* Disconnects, and waits a moment. A process that is stuck in the kernel is left behind. */
void jm_worker_stop(struct jm_worker *worker);

void jm_worker_free(struct jm_worker *worker);

#endif
