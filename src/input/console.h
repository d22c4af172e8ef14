/* How code that reads many inputs shows progress and faults, without printing anything itself. */
#ifndef JM_INPUT_CONSOLE_H
#define JM_INPUT_CONSOLE_H

#include "input/input.h"

struct jm_console {
    /* Reads one whole input into the sink, and may show how far it is. */
    int (*read)(const char *path, const struct jm_input_options *options, struct jm_sink *sink,
                struct jm_error *error);
    void (*warn)(const char *format, ...) JM_PRINTF(1);
    void (*show_error)(const struct jm_error *error);
};

#endif
