/* What the commands that read INPUTs share: the arguments, their options, and the reading. */
#ifndef JM_CLI_INPUT_OPTIONS_H
#define JM_CLI_INPUT_OPTIONS_H

#include "cli/cli.h"
#include "input/input.h"
#include "input/input_list.h"

/* It starts as all zeros. Release with jm_input_list_free(&inputs.list). */
struct jm_cli_inputs {
    struct jm_input_options options;
    struct jm_input_list list;
    bool optional; /* set before parsing: to give no INPUT is no usage error */
};

/*
 * An argp child for --columns, --interval, --from and --to, which also takes every argument as an
 * INPUT. At ARGP_KEY_INIT the parent points state->child_inputs[i] to its jm_cli_inputs.
 */
extern const struct argp jm_cli_inputs_argp;

/* Reads one whole file into the sink. A long read shows a progress bar, if stderr is a terminal. */
int jm_cli_read_input(const char *path, const struct jm_input_options *options,
                      struct jm_sink *sink, struct jm_error *error);

#endif
