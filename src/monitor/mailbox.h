/* Carries records and the order to stop from other threads to the sampling one. */
#ifndef JM_MONITOR_MAILBOX_H
#define JM_MONITOR_MAILBOX_H

#include <pthread.h>
#include <stdatomic.h>

#include "base/array.h"
#include "model/record.h"

struct jm_letter {
    enum jm_record_type type;
    union {
        struct jm_event event;
        struct jm_limits limits;
        struct jm_kernel kernel;
    } body;
};

struct jm_mailbox {
    int fd; /* readable when there is something new */
    atomic_bool stop;
    pthread_mutex_t lock;
    JM_ARRAY(struct jm_letter) letters;
};

/* False when descriptors ran out. */
bool jm_mailbox_open(struct jm_mailbox *mailbox);
void jm_mailbox_close(struct jm_mailbox *mailbox);

/* Safe in a signal handler. */
void jm_mailbox_stop(struct jm_mailbox *mailbox);
void jm_mailbox_post(struct jm_mailbox *mailbox, const struct jm_record *record);

/* Sends what was posted, giving events this time. */
void jm_mailbox_deliver(struct jm_mailbox *mailbox, int64_t time_ms, struct jm_sink *sink);

#endif
