/* The whole screen. */
#ifndef JM_TOP_TUI_SCREEN_H
#define JM_TOP_TUI_SCREEN_H

#include "top/tui/keys.h"

/*
 * Draws the view, or that there is none yet, and keeps the scrolling of `controls` within what
 * there is. `progress` is that of a long read, or NAN.
 */
void jm_screen_draw(const struct jm_view *view, struct jm_controls *controls, double progress);

#endif
