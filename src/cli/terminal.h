/* How text should look where it is going. */
#ifndef JM_CLI_TERMINAL_H
#define JM_CLI_TERMINAL_H

#include "report/text.h"

/* Colour only on a terminal that has it, and not under NO_COLOR; UTF-8 as the locale says. */
struct jm_text_options jm_cli_text_options(int fd);

#endif
