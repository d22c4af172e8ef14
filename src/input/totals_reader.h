/* A recording's header and totals, without reading its ticks where it has the totals at its end. */
#ifndef JM_INPUT_TOTALS_READER_H
#define JM_INPUT_TOTALS_READER_H

#include "input/console.h"
#include "input/span.h"

/* Returns 1, or 0 for a job that started before `since`, or -1. */
int jm_read_totals(const char *path, const struct jm_input_options *options, struct jm_moment since,
                   const struct jm_console *console, struct jm_header *header,
                   struct jm_totals *totals, struct jm_error *error);

#endif
