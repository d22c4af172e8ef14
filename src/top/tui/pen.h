/* Writing on the screen, a line at a time. Nothing wraps, and no text acts on the terminal. */
#ifndef JM_TOP_TUI_PEN_H
#define JM_TOP_TUI_PEN_H

#include "base/error.h"
#include "top/view/cells.h"

struct jm_pen {
    int y, x;
    int end; /* the first column that is out of bounds */
};

/* Sets up the colours, where the terminal has them and the user wants them. */
void jm_pen_start(void);

/* At the start of a whole line. */
struct jm_pen jm_pen_at(int y);

/* Text that does not fit ends in an ellipsis. */
void jm_pen_write(struct jm_pen *pen, enum jm_ink ink, const char *text);
void jm_pen_format(struct jm_pen *pen, enum jm_ink ink, const char *format, ...) JM_PRINTF(3);

/* Writes against the end, which then moves to the left of the text. */
void jm_pen_write_at_end(struct jm_pen *pen, enum jm_ink ink, const char *text);

/* Repeats a glyph up to that column. */
void jm_pen_fill(struct jm_pen *pen, enum jm_ink ink, const char *glyph, int to);

/*
 * Writes words, going on at the pen's first column of the next lines. Lines outside `top` up to
 * `bottom` are passed over. The pen ends at that column of a new line.
 */
void jm_pen_wrap(struct jm_pen *pen, enum jm_ink ink, const char *text, int top, int bottom);

#endif
