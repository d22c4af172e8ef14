/* The life of a launched job's parent: it reaps, passes on signals, and shows what it is told. */
#ifndef JM_LAUNCH_PARENT_H
#define JM_LAUNCH_PARENT_H

#include "base/buffer.h"
#include "host/target.h"
#include "launch/link.h"

struct jm_parent {
    struct jm_launch *launch;
    pid_t job;
    pid_t recorder;  /* 0 when there is none */
    int link_fd;     /* -1 likewise */
    int terminal_fd; /* see foreground.h */
    int look_ms;     /* until the next look at whether the job needs the terminal */
    struct jm_buffer unsaid;
    bool recorder_done;
    uint64_t left_waiting; /* signals that the recorder got, and was too slow to take */
    int64_t job_end_ns;    /* 0 while it runs */
};

/* With every signal blocked. Returns when the job has ended and the recorder has had its say. */
void jm_parent_attend(struct jm_parent *parent);

/* Queues text for stderr. */
void jm_parent_say(struct jm_parent *parent, const char *text);

/* Lets a signal have its default effect on this process, whatever was set or blocked. */
void jm_raise_plainly(int signal);

#endif
