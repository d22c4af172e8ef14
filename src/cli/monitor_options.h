/* The options of every command that measures live, as argp children. */
#ifndef JM_CLI_MONITOR_OPTIONS_H
#define JM_CLI_MONITOR_OPTIONS_H

#include "cli/cli.h"
#include "monitor/monitor.h"
#include "stream/output_file.h"

#define JM_OUTPUT_HELP                                                                             \
    "The recording, or its folder; %j is the job and %N the node (default: " JM_DEFAULT_OUTPUT ")"

/* The input of each is a struct jm_monitor_options; two may share one. */
extern const struct argp jm_target_argp;    /* --pid, --job, --cgroup */
extern const struct argp jm_interval_argp;  /* -i, --interval */
extern const struct argp jm_gpu_argp;       /* --gpus, --dcgm, --no-counters */
extern const struct argp jm_recording_argp; /* --name, --no-stacks, --hang-after */

/* In milliseconds, for a command whose -i has another default. */
int64_t jm_cli_interval(struct argp_state *state, const char *text);

/*
 * Runs the monitor until it ends by itself, or SIGINT, SIGTERM or SIGHUP stops it. Under nohup
 * SIGHUP stays ignored.
 */
void jm_cli_run_monitor(struct jm_monitor *monitor);

#endif
