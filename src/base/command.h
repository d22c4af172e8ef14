/* Runs other people's programs, out of reach of the job's signals and for a bounded time. */
#ifndef JM_BASE_COMMAND_H
#define JM_BASE_COMMAND_H

#include <limits.h>
#include <signal.h>
#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"

/* Looks along the PATH, but never in the working folder or relative to it. */
bool jm_command_find(const char *name, char path[PATH_MAX]);

/*
 * Starts the program at argv[0] in a process group of its own, with default signal handling.
 * `streams` are its stdin, stdout and stderr; -1 is /dev/null. Returns its pid, or a negative
 * errno.
 */
pid_t jm_command_start(const char *const *argv, char *const *environment, const int streams[3]);

/* The same, with these signals blocked. */
pid_t jm_command_start_masked(const char *const *argv, char *const *environment,
                              const int streams[3], const sigset_t *blocked);

/* Finds and runs argv[0], and appends its stdout. Fails unless it exits with 0 in time. */
int jm_command_run(const char *const *argv, int64_t timeout_ms, struct jm_buffer *output,
                   struct jm_error *error);

#endif
