/* Finds a font. Without one, cairo would draw boxes and report success. */
#ifndef JM_PLOT_FONTS_H
#define JM_PLOT_FONTS_H

#include <fontconfig/fontconfig.h>

#include "base/error.h"

/* Where it is not installed, fontconfig gives its usual sans-serif font. */
#define JM_FONT_FAMILY "DejaVu Sans"

/* Makes fontconfig ready for cairo. Returns the characters that the font has, to be destroyed. */
FcCharSet *jm_fonts_open(struct jm_error *error);

#endif
