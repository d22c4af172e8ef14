#ifndef JM_MONITOR_POLL_HOOK_H
#define JM_MONITOR_POLL_HOOK_H

#include <stdint.h>

/* Work that shares the sampling thread, between ticks. It must never block. */
struct jm_poll_hook {
    int fd;         /* wakes the thread when it is readable; may be -1, and may change */
    int64_t due_ms; /* so does this time, once; 0 for none */
    void (*on_wake)(struct jm_poll_hook *hook, int64_t time_ms); /* whatever woke the thread */
    struct jm_poll_hook *next;                                   /* set by the monitor */
};

#endif
