/* Copies of records, kept in order until they are sent on. All zeros is an empty queue. */
#ifndef JM_MODEL_RECORD_QUEUE_H
#define JM_MODEL_RECORD_QUEUE_H

#include "base/array.h"
#include "model/record.h"

struct jm_record_queue {
    JM_ARRAY(struct jm_record) records; /* the queue owns their bodies */
};

/* Adds a copy of a record of any type. False when memory ran out. */
bool jm_record_queue_add(struct jm_record_queue *queue, const struct jm_record *record);

/* Removes the oldest `count` records. */
void jm_record_queue_drop(struct jm_record_queue *queue, size_t count);

void jm_record_queue_free(struct jm_record_queue *queue);

#endif
