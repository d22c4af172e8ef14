/*
 * Passes on part of a stream as if it were a whole one: its first tick is at time 0, and nothing
 * from before shows in a total or a peak.
 */
#ifndef JM_INPUT_WINDOW_H
#define JM_INPUT_WINDOW_H

#include "input/span.h"

struct jm_window;

/* NULL when memory ran out. */
struct jm_window *jm_window_open(const struct jm_span *span, struct jm_sink *out);
void jm_window_close(struct jm_window *window);

struct jm_sink *jm_window_sink(struct jm_window *window);

/* Whether no later tick can be inside, so that reading may stop. */
bool jm_window_is_past(const struct jm_window *window);

/* After the last record. Fails when no tick was inside. */
int jm_window_finish(struct jm_window *window, struct jm_error *error);

#endif
