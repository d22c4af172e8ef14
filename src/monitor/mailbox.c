#include "monitor/mailbox.h"

#include <stdlib.h>
#include <sys/eventfd.h>

#include "base/descriptors.h"

enum {
    MOST_LETTERS = 4096
};

bool jm_mailbox_open(struct jm_mailbox *mailbox)
{
    *mailbox = (struct jm_mailbox){.fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                                   .lock = PTHREAD_MUTEX_INITIALIZER};
    return mailbox->fd >= 0;
}

void jm_mailbox_close(struct jm_mailbox *mailbox)
{
    jm_close(&mailbox->fd);
    free(mailbox->letters.items);
}

void jm_mailbox_stop(struct jm_mailbox *mailbox)
{
    mailbox->stop = true;
    eventfd_write(mailbox->fd, 1);
}

void jm_mailbox_post(struct jm_mailbox *mailbox, const struct jm_record *record)
{
    struct jm_letter letter = {.type = record->type};
    if (record->type == JM_RECORD_EVENT)
        letter.body.event = *record->event;
    else if (record->type == JM_RECORD_LIMITS)
        letter.body.limits = *record->limits;
    else
        letter.body.kernel = *record->kernel;
    pthread_mutex_lock(&mailbox->lock);
    struct jm_letter *slot =
        mailbox->letters.count < MOST_LETTERS ? JM_ARRAY_PUSH(&mailbox->letters) : NULL;
    if (slot)
        *slot = letter;
    pthread_mutex_unlock(&mailbox->lock);
    eventfd_write(mailbox->fd, 1);
}

void jm_mailbox_deliver(struct jm_mailbox *mailbox, int64_t time_ms, struct jm_sink *sink)
{
    eventfd_t rings;
    eventfd_read(mailbox->fd, &rings);
    pthread_mutex_lock(&mailbox->lock);
    struct jm_letter *letters = mailbox->letters.items;
    size_t count = mailbox->letters.count;
    mailbox->letters.items = NULL;
    mailbox->letters.count = mailbox->letters.capacity = 0;
    pthread_mutex_unlock(&mailbox->lock);
    for (size_t i = 0; i < count; i++) {
        if (letters[i].type == JM_RECORD_EVENT)
            letters[i].body.event.time_ms = time_ms;
        jm_emit(sink, letters[i].type, &letters[i].body);
    }
    free(letters);
}
