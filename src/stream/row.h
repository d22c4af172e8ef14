/* Scans one sample row, ["g",0,990,null,...]. A general JSON parser takes ten times as long. */
#ifndef JM_STREAM_ROW_H
#define JM_STREAM_ROW_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "stream/schema.h"

#define JM_NULL_CELL INT64_MIN

struct jm_row {
    char tag; /* NUL for a tag of any other length than one, which this version does not know */
    size_t count;
    int64_t cells[2 + JM_MAX_COLUMNS];
};

/* `line[length]` is NUL. False unless the whole line is a tag followed by integers and nulls. */
bool jm_row_scan(const char *line, size_t length, struct jm_row *row);

#endif
