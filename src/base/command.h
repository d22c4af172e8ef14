/* Runs other people's programs, out of reach of the job's signals and for a bounded time. */
#ifndef JM_BASE_COMMAND_H
#define JM_BASE_COMMAND_H

#include <limits.h>

#include "base/buffer.h"
#include "base/error.h"

/* Looks along the PATH, but never in the working folder or relative to it. */
bool jm_command_find(const char *name, char path[PATH_MAX]);

/*
 * Finds and runs argv[0], and appends its stdout. Fails unless it is seen to exit with 0 in time,
 * so it always fails while SIGCHLD is ignored.
 */
int jm_command_run(const char *const *argv, int64_t timeout_ms, struct jm_buffer *output,
                   struct jm_error *error);

#endif
