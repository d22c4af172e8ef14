/* Draws a heat map: a row for each GPU or node, against time. */
#ifndef JM_PLOT_HEAT_MAP_H
#define JM_PLOT_HEAT_MAP_H

#include "plot/canvas.h"

double jm_heat_map_height(const json_t *map);

/* The room that the labels need on the left and on the right. */
void jm_heat_map_margins(const struct jm_canvas *canvas, const json_t *map, double *left,
                         double *right);

/* The scale of colours, to the right of `left`. */
void jm_draw_heat_key(const struct jm_canvas *canvas, const json_t *map, double left, double y);

void jm_draw_heat_map(const struct jm_canvas *canvas, const json_t *map, double top);

#endif
