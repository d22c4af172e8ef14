/* The charts of the chosen GPU or node, or of the mean of all. */
#ifndef JM_TOP_TUI_DRAW_CHARTS_H
#define JM_TOP_TUI_DRAW_CHARTS_H

#include "top/view/view.h"

enum {
    JM_CHARTS_LEAST_LINES = 4
};

/* The most lines that they can put to use; 0 when there is nothing to chart. */
int jm_charts_lines(const struct jm_view *view);

/* Draws as many as fit, the most useful first. */
void jm_draw_charts(const struct jm_view *view, int y, int lines);

#endif
