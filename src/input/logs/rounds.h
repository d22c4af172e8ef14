/* Groups rows into rounds: one sample of N GPUs is N rows, and nothing marks where it starts. */
#ifndef JM_INPUT_LOGS_ROUNDS_H
#define JM_INPUT_LOGS_ROUNDS_H

#include "input/logs/row.h"

/* For rows that name no GPU, whose position in the round has to. */
struct jm_log_grouping {
    int gpus;
    int64_t pause_ms; /* a step this long starts a round; 0 when times do not tell */
};

struct jm_log_rounds {
    struct jm_log_grouping grouping;
    int64_t count;
    int position;  /* of the last row in its round */
    bool descends; /* the GPUs are listed from the highest down */
    struct jm_log_place last;
    int64_t last_round[JM_MAX_GPUS]; /* by id */
};

void jm_log_rounds_init(struct jm_log_rounds *rounds, struct jm_log_grouping grouping);

/*
 * Whether this row starts a round. `gpu` is its id, or JM_NONE where it names none. With
 * `several_nodes`, times need not rise from row to row.
 */
bool jm_log_rounds_add(struct jm_log_rounds *rounds, const struct jm_log_place *place, int gpu,
                       bool several_nodes);

#endif
