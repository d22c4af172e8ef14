/* Draws a chart of lines. */
#ifndef JM_PLOT_LINES_H
#define JM_PLOT_LINES_H

#include "plot/canvas.h"

/* Lays out the legend to the right of `left`, drawing it unless `y` is NAN. Returns its rows. */
int jm_draw_legend(const struct jm_canvas *canvas, const json_t *chart, double left, double y);

/* The grid, the scale and the lines. `times` has the time of each point. */
void jm_draw_lines(const struct jm_canvas *canvas, const json_t *chart, const json_t *times,
                   double top, double bottom);

#define JM_LEGEND_ROW_HEIGHT 16.0

#endif
