/* Turns the rows of a log into records: a tick for each round. */
#ifndef JM_INPUT_LOGS_TICKS_H
#define JM_INPUT_LOGS_TICKS_H

#include "input/logs/tick_state.h"

/* Takes over the survey's gpu_table. */
void jm_log_ticks_start(struct jm_log_ticks *ticks, enum jm_log_format format,
                        struct jm_log_survey *survey, struct jm_sink *sink);
void jm_log_ticks_free(struct jm_log_ticks *ticks);

/* Sends the round in hand. Only the next row, or the lack of one, shows that a round is over. */
void jm_log_ticks_flush(struct jm_log_ticks *ticks);

#endif
