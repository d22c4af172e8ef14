/* Turns an offset in a function's bytecode into a line, by the table that CPython keeps with it. */
#ifndef JM_STACKS_LINE_TABLE_H
#define JM_STACKS_LINE_TABLE_H

#include <stdint.h>

#include "stacks/layout.h"

struct jm_line_table {
    enum jm_line_format format;
    int first_line;
    unsigned char *bytes;
    size_t length;
};

enum {
    JM_PAST_THE_CODE = -1
};

/*
 * `offset` counts bytes, and is negative before the function starts. An instruction without a line
 * of its own gets the one before it.
 */
int jm_line_at(const struct jm_line_table *table, int64_t offset);

#endif
