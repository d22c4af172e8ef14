/* The parts of the screen that are prose: the alerts at the foot, and the two other pages. */
#ifndef JM_TOP_TUI_DRAW_PAGES_H
#define JM_TOP_TUI_DRAW_PAGES_H

#include "top/view/view.h"

/* An alert a line, the gravest first. */
void jm_draw_footer(const struct jm_frame *frame, int y, int lines);

/* Draws what lies from `top` up to `bottom` after scrolling. Returns the page's whole length. */
int jm_draw_page(const struct jm_view *view, int top, int bottom);

#endif
