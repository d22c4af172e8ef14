/* The time axis that all parts of a picture share: its ticks, and the events marked on it. */
#ifndef JM_PLOT_TIME_AXIS_H
#define JM_PLOT_TIME_AXIS_H

#include "plot/canvas.h"

#define JM_TICK_LABELS_HEIGHT 20.0
#define JM_MARK_LABELS_HEIGHT 22.0

void jm_draw_time_grid(const struct jm_canvas *canvas, double top, double bottom);

/* The axis, with its ticks and their labels below `y`. */
void jm_draw_time_axis(const struct jm_canvas *canvas, double y);

void jm_draw_mark_lines(const struct jm_canvas *canvas, const json_t *marks, double top,
                        double bottom);

/* Below `y`. Where two labels would collide, an alarm's is drawn, or else the earlier one. */
void jm_draw_mark_labels(const struct jm_canvas *canvas, const json_t *marks, double y);

#endif
