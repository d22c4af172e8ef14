/* The charts of the chosen GPU or node, or of the mean of all. */
#ifndef JM_TOP_TUI_DRAW_CHARTS_H
#define JM_TOP_TUI_DRAW_CHARTS_H

#include "top/view/scene.h"

enum {
    JM_CHARTS_LEAST_LINES = 4
};

/* The most lines that they can put to use; 0 when there is nothing to chart. */
int jm_charts_lines(const struct jm_scene *scene);

/* Draws as many as fit, the most telling first. */
void jm_draw_charts(const struct jm_scene *scene, int y, int lines);

#endif
