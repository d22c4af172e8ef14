/*
 * What a launched job's parent and its recorder say to each other, over a socket that keeps
 * messages apart. The parent never depends on an answer.
 */
#ifndef JM_LAUNCH_LINK_H
#define JM_LAUNCH_LINK_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

enum jm_link_kind {
    /* From the parent. */
    JM_LINK_SIGNAL,   /* it got `signal` from `sender`: did the recorder too? */
    JM_LINK_STOPPING, /* it stops because the job has: wake it if the job goes on alone */
    JM_LINK_ENDED,
    /* From the recorder. */
    JM_LINK_GOT_IT_TOO,
    JM_LINK_DID_NOT_GET_IT,
    JM_LINK_TEXT, /* for stderr, which only the parent holds; empty text is a keep-alive */
    JM_LINK_STOPPED_ON_FINDING, /* from a step's recorder to its ranks */
    JM_LINK_DONE
};

enum {
    JM_LINK_TEXT_BYTES = 2048
};

struct jm_link_message {
    enum jm_link_kind kind;
    int signal;
    pid_t sender;
    int patience_us;               /* how long to wait for the same signal */
    char text[JM_LINK_TEXT_BYTES]; /* ended by NUL, and sent only that far */
};

/* The parent's end does not block, so its messages to a stuck recorder are dropped. */
void jm_link_send(int fd, const struct jm_link_message *message);

/* Sends text of any length, even none. */
void jm_link_say(int fd, const char *text);

/* Returns 1 with a message, 0 when the other side is gone, or -1 when none is waiting. */
int jm_link_receive(int fd, struct jm_link_message *message);

/* Takes a blocked signal that is pending, or that comes within the timeout. `info` may be NULL. */
bool jm_take_signal(int signal, siginfo_t *info, int64_t timeout_ns);

#endif
