/* The lines around every page: the title, the totals, the timeline and the keys. */
#ifndef JM_TOP_TUI_DRAW_BARS_H
#define JM_TOP_TUI_DRAW_BARS_H

#include "top/tui/keys.h"

/* `progress` is that of a long read, or NAN. Returns how many lines they took. */
int jm_draw_top_bars(const struct jm_view *view, const struct jm_playhead *playhead,
                     double progress);

void jm_draw_key_bar(const struct jm_view *view, const struct jm_playhead *playhead, int y);

/* The whole screen, until there is a frame. */
void jm_draw_waiting(double progress);

#endif
