/* Writing on the screen, a line at a time. Nothing wraps, and no text acts on the terminal. */
#ifndef JM_TOP_TUI_CURSOR_H
#define JM_TOP_TUI_CURSOR_H

#include "base/error.h"
#include "top/view/cells.h"

struct jm_cursor {
    int y, x;
    int end; /* the first column that is out of bounds */
};

/* Sets up the colours, where the terminal has them and the user wants them. */
void jm_cursor_init_colours(void);

/* At the start of a whole line. */
struct jm_cursor jm_cursor_at(int y);

/* Text that does not fit ends in an ellipsis. */
void jm_cursor_write(struct jm_cursor *cursor, enum jm_top_style style, const char *text);
void jm_cursor_format(struct jm_cursor *cursor, enum jm_top_style style, const char *format, ...)
    JM_PRINTF(3);

/* Writes against the end, which then moves to the left of the text. */
void jm_cursor_write_at_end(struct jm_cursor *cursor, enum jm_top_style style, const char *text);

/* Repeats a glyph up to that column. */
void jm_cursor_fill(struct jm_cursor *cursor, enum jm_top_style style, const char *glyph, int to);

/*
 * Writes words, going on at the cursor's first column of the next lines. Lines outside `top` up to
 * `bottom` are passed over. The cursor ends at that column of a new line.
 */
void jm_cursor_wrap(struct jm_cursor *cursor, enum jm_top_style style, const char *text, int top,
                    int bottom);

#endif
