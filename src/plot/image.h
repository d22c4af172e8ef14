/* Turns a picture's description into a PNG or an SVG. */
#ifndef JM_PLOT_IMAGE_H
#define JM_PLOT_IMAGE_H

#include <stdio.h>

#include "plot/canvas.h"

/* They return NULL, or why it could not be drawn. A failed write shows in ferror(out). */
const char *jm_write_png(const json_t *picture, const FcCharSet *characters, FILE *out);
const char *jm_write_svg(const json_t *picture, const FcCharSet *characters, FILE *out);

#endif
