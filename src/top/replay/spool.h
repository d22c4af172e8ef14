/* Copies a pipe into a nameless temporary file, so that a replay can seek in it. */
#ifndef JM_TOP_REPLAY_SPOOL_H
#define JM_TOP_REPLAY_SPOOL_H

#include <stdbool.h>

#include "base/error.h"

struct jm_spool {
    int from, to;  /* `from` is -1 once the pipe has ended */
    char path[32]; /* that opens the copy from its start */
};

/* "-" is standard input. Errors here do not name the pipe. Close the spool either way. */
int jm_spool_open(struct jm_spool *spool, const char *path, struct jm_error *error);
void jm_spool_close(struct jm_spool *spool);

/* Copies until the pipe ends or `for_ms` have passed; with 0, only what is waiting in it. */
int jm_spool_copy(struct jm_spool *spool, int for_ms, struct jm_error *error);

#endif
