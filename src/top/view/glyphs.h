/* Text as this terminal can show it. Everything is composed in UTF-8 and passes through here. */
#ifndef JM_TOP_VIEW_GLYPHS_H
#define JM_TOP_VIEW_GLYPHS_H

#include <stddef.h>

enum {
    JM_LINE_BYTES = 2048
};

/* Copies text without control characters; outside a UTF-8 locale, as ASCII. `out` may be `text`. */
void jm_glyphs_adapt(char *out, size_t size, const char *text);

/* How many bytes of adapted text fit into `columns`, which is lowered to how many they fill. */
size_t jm_glyphs_fit(const char *text, int *columns);

/* The columns that text fills once it is adapted. */
int jm_glyphs_width(const char *text);

/* A cell filled from below to 0 to 8 eighths. */
const char *jm_glyphs_block(int eighths);

/* One cell of a sparkline, for a share from 0 to 1. NAN is a blank, and 0 is not. */
const char *jm_glyphs_spark(double share);

#endif
