/* Stacks a picture's parts over one time axis. */
#ifndef JM_PLOT_LAYOUT_H
#define JM_PLOT_LAYOUT_H

#include "plot/canvas.h"

/* With `draws` false it only measures, on any surface. Returns the picture's height. */
double jm_lay_out(cairo_t *cairo, const FcCharSet *characters, const json_t *picture, bool draws);

#endif
