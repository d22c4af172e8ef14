/* Carries records and the order to stop from other threads to the sampling one. */
#ifndef JM_MONITOR_MAILBOX_H
#define JM_MONITOR_MAILBOX_H

#include <pthread.h>
#include <stdatomic.h>

#include "model/record_queue.h"

enum {
    JM_MAILBOX_CAPACITY = 4096
};

struct jm_mailbox {
    int fd; /* readable when there is something new */
    atomic_bool stop;
    pthread_mutex_t lock;
    struct jm_record_queue waiting;
    int64_t dropped; /* since the last delivery, for lack of room */
};

/* False when descriptors ran out. */
bool jm_mailbox_open(struct jm_mailbox *mailbox);
void jm_mailbox_close(struct jm_mailbox *mailbox);

/* Safe in a signal handler. */
void jm_mailbox_stop(struct jm_mailbox *mailbox);
void jm_mailbox_post(struct jm_mailbox *mailbox, const struct jm_record *record);

/* Sends what was posted, giving events this time, and a warning if some records found no room. */
void jm_mailbox_deliver(struct jm_mailbox *mailbox, int64_t time_ms, struct jm_sink *sink);

#endif
