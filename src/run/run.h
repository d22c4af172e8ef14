/* `jobmeter run`: launches a command, and records it from another process. */
#ifndef JM_RUN_RUN_H
#define JM_RUN_RUN_H

#include "launch/launcher.h"
#include "run/recorder.h"

/* As jm_launch. `warn` is told before the launch if the job must run without --profile. */
int jm_run(struct jm_run_options *options, void (*warn)(const char *format, ...) JM_PRINTF(1),
           int *wait_status, struct jm_error *error);

#endif
