/* Puts MIG instances on their boards. dcgmi names no board, and repeats its power for each. */
#ifndef JM_INPUT_LOGS_MIG_H
#define JM_INPUT_LOGS_MIG_H

#include "input/logs/tick_state.h"

/*
 * Gives each instance in this round a board, and moves to it the readings that are the board's.
 * False when there is no room for a board.
 */
bool jm_log_mig_assign_boards(struct jm_log_ticks *ticks);

#endif
