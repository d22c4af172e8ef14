/* The last row of each entity whose rows repeat, as writer and reader must both remember it. */
#ifndef JM_STREAM_LAST_ROWS_H
#define JM_STREAM_LAST_ROWS_H

#include "base/array.h"
#include "model/record.h"

struct jm_last_row {
    struct jm_sample sample;
    int64_t rows; /* how many there have been */
};

/* Starts as all zeros. Setting count to 0 forgets them all. */
typedef JM_ARRAY(struct jm_last_row) jm_last_rows;

/* A new entity's has every value absent. NULL when memory ran out or `gpu` is out of range. */
static inline struct jm_last_row *jm_last_row(jm_last_rows *rows, enum jm_scope scope, int gpu)
{
    if (scope == JM_SCOPE_GPU && (gpu < 0 || gpu >= JM_MAX_GPUS))
        return NULL;
    size_t at = scope == JM_SCOPE_GPU ? 2 + (size_t)gpu : scope == JM_SCOPE_JOB;
    return at < rows->count || JM_ARRAY_EXTEND(rows, at + 1) ? &rows->items[at] : NULL;
}

#endif
