/* The terminal: taken over for the view, and given back however the process ends. */
#ifndef JM_TOP_TUI_TERMINAL_H
#define JM_TOP_TUI_TERMINAL_H

#include <stdbool.h>
#include <stdio.h>

#include "base/error.h"

struct jm_terminal {
    FILE *keyboard; /* not standard input, which may be an INPUT */
    struct screen *screen;
};

/* Checks that a view can be drawn, and changes nothing yet. Call it before any thread starts. */
int jm_terminal_find(struct jm_terminal *terminal, struct jm_error *error);

int jm_terminal_take(struct jm_terminal *terminal, struct jm_error *error);

/* Gives back what was found or taken. A signal that asked to end the process then does so. */
void jm_terminal_release(struct jm_terminal *terminal);

/* Until a key comes, `fd` is readable or the time is up. False when the view must end. */
bool jm_terminal_wait(const struct jm_terminal *terminal, int fd, int timeout_ms);

/* As ncurses numbers them; -1 when none is waiting. */
int jm_terminal_key(void);

#endif
