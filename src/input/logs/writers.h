/*
 * Notices when several loggers wrote to one file, as under srun, though no row says whose it is.
 * Each prints its own headers, on its own schedule.
 */
#ifndef JM_INPUT_LOGS_WRITERS_H
#define JM_INPUT_LOGS_WRITERS_H

#include <stdbool.h>
#include <stdint.h>

/* It starts as all zeros. */
struct jm_log_writers {
    bool several;
    int64_t headers;
    int64_t runs[4]; /* rounds after each of the last headers; the first is still growing */
};

/* Takes each row: how many headers came before it, and whether it starts a round. */
void jm_log_writers_add(struct jm_log_writers *writers, int headers, bool starts_round);

#endif
