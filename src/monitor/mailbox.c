#include "monitor/mailbox.h"

#include <inttypes.h>
#include <sys/eventfd.h>

#include "base/descriptors.h"
#include "base/text.h"

bool jm_mailbox_open(struct jm_mailbox *mailbox)
{
    *mailbox = (struct jm_mailbox){.fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                                   .lock = PTHREAD_MUTEX_INITIALIZER};
    return mailbox->fd >= 0;
}

void jm_mailbox_close(struct jm_mailbox *mailbox)
{
    jm_close(&mailbox->fd);
    jm_record_queue_free(&mailbox->waiting);
}

void jm_mailbox_stop(struct jm_mailbox *mailbox)
{
    mailbox->stop = true;
    eventfd_write(mailbox->fd, 1);
}

void jm_mailbox_post(struct jm_mailbox *mailbox, const struct jm_record *record)
{
    pthread_mutex_lock(&mailbox->lock);
    bool has_room = mailbox->waiting.records.count < JM_MAILBOX_CAPACITY;
    if (!has_room || !jm_record_queue_add(&mailbox->waiting, record))
        mailbox->dropped++;
    pthread_mutex_unlock(&mailbox->lock);
    eventfd_write(mailbox->fd, 1);
}

static void send_dated(struct jm_sink *sink, const struct jm_record *record, int64_t time_ms)
{
    if (record->type != JM_RECORD_EVENT) {
        sink->put(sink, record);
        return;
    }
    struct jm_event event = *record->event;
    event.time_ms = time_ms;
    jm_emit(sink, JM_RECORD_EVENT, &event);
}

static void warn_of_dropped(struct jm_sink *sink, int64_t dropped, int64_t time_ms)
{
    char message[128];
    jm_text_format(message, sizeof message,
                   "%" PRId64 " kernel totals or events came too fast to be kept, and are missing",
                   dropped);
    jm_emit_event(sink, time_ms, JM_EVENT_WARNING, JM_NONE, dropped, message);
}

void jm_mailbox_deliver(struct jm_mailbox *mailbox, int64_t time_ms, struct jm_sink *sink)
{
    eventfd_t rings;
    eventfd_read(mailbox->fd, &rings);
    pthread_mutex_lock(&mailbox->lock);
    struct jm_record_queue taken = mailbox->waiting;
    int64_t dropped = mailbox->dropped;
    mailbox->waiting = (struct jm_record_queue){0};
    mailbox->dropped = 0;
    pthread_mutex_unlock(&mailbox->lock);
    for (size_t i = 0; i < taken.records.count; i++)
        send_dated(sink, &taken.records.items[i], time_ms);
    if (dropped > 0)
        warn_of_dropped(sink, dropped, time_ms);
    jm_record_queue_free(&taken);
}
