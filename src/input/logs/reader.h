/*
 * Reads the log of another tool as records. Lines (source) become rows (parser), and rounds of rows
 * become ticks (ticks), once a look at the first lines (recognise, survey) has shown how.
 */
#ifndef JM_INPUT_LOGS_READER_H
#define JM_INPUT_LOGS_READER_H

#include "base/error.h"
#include "input/options.h"
#include "model/record.h"
#include "stream/lines.h"

struct jm_log_reader;

/*
 * `first_line` is the last that was taken from `lines`. They and the options must outlive the
 * reader. NULL when memory ran out.
 */
struct jm_log_reader *jm_log_reader_open(struct jm_lines *lines, const struct jm_line *first_line,
                                         const struct jm_input_options *options,
                                         struct jm_sink *sink);
void jm_log_reader_close(struct jm_log_reader *reader);

/* As jm_input_step, but errors do not name the file. */
int jm_log_reader_step(struct jm_log_reader *reader, struct jm_error *error);

/* Sends the warnings and the end, once the header has been sent and no more will be read. */
void jm_log_reader_finish(struct jm_log_reader *reader);

#endif
