#include "model/record_queue.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

bool jm_record_queue_add(struct jm_record_queue *queue, const struct jm_record *record)
{
    size_t size = jm_record_body_size(record->type);
    void *body = NULL;
    if (size > 0) {
        body = malloc(size);
        if (!body)
            return false;
        memcpy(body, record->body, size);
    }
    struct jm_record *copy = JM_ARRAY_PUSH(&queue->records);
    if (!copy) {
        free(body);
        return false;
    }
    *copy = (struct jm_record){.type = record->type, .body = body};
    return true;
}

void jm_record_queue_drop(struct jm_record_queue *queue, size_t count)
{
    assert(count <= queue->records.count);
    if (count == 0)
        return;
    struct jm_record *records = queue->records.items;
    for (size_t i = 0; i < count; i++)
        free((void *)records[i].body);
    queue->records.count -= count;
    memmove(records, records + count, queue->records.count * sizeof *records);
}

void jm_record_queue_free(struct jm_record_queue *queue)
{
    jm_record_queue_drop(queue, queue->records.count);
    free(queue->records.items);
    *queue = (struct jm_record_queue){0};
}
