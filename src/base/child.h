/* Starts, signals and reaps child processes. Only the launch of the job itself goes another way. */
#ifndef JM_BASE_CHILD_H
#define JM_BASE_CHILD_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* What a child's stream can be, apart from a descriptor of the caller's. */
enum {
    JM_STREAM_NULL = -1,  /* /dev/null */
    JM_STREAM_SOCKET = -2 /* the child's end of the socket that jm_child_connect makes */
};

enum jm_child_signals {
    JM_CHILD_OWN_GROUP,    /* in its own process group, so it gets nothing meant for the job */
    JM_CHILD_ONLY_SIGTERM, /* the same, and it blocks every signal but SIGTERM */
    JM_CHILD_LIKE_CALLER   /* with the caller's group and signal settings, so Ctrl-C ends both */
};

struct jm_child_plan {
    const char *path;
    const char *const *argv;
    char *const *environment;
    int streams[3]; /* stdin, stdout and stderr */
    enum jm_child_signals signals;
};

/* The wait status when something else reaped the child: the kernel does if SIGCHLD is ignored. */
#define JM_STATUS_LOST (-1)
#define JM_NO_DEADLINE INT64_MAX

/* All zeros is no child. */
struct jm_child {
    pid_t pid;           /* 0 once it is reaped */
    int64_t start_ticks; /* tells it from a later process with its pid; -1 if unknown */
    int wait_status;     /* once it is reaped */
    int64_t cpu_ns;      /* likewise */
};

/* Returns 0 or an errno. */
int jm_child_start(struct jm_child *child, const struct jm_child_plan *plan);

/* As jm_child_start, with a socket to the child. `*fd` is the caller's end, or -1 on failure. */
int jm_child_connect(struct jm_child *child, const struct jm_child_plan *plan, int *fd);

/* Reaps it if it ends by the monotonic deadline; 0 does not wait. True when no child is left. */
bool jm_child_wait(struct jm_child *child, int64_t deadline_ns);

/* Signals the child, and the rest of its process group if it started one. */
void jm_child_signal(const struct jm_child *child, int signal);

/* Sends SIGTERM, then SIGKILL after `patience_ns`. A child stuck in the kernel is left behind. */
void jm_child_stop(struct jm_child *child, int64_t patience_ns);

#endif
