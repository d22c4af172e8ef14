#include "top/tui/pen.h"

#include <curses.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_COLOUR = -1
};

/* No ink rests on its colour alone. */
static const struct {
    short colour;
    attr_t attributes;
} inks[JM_INK_COUNT] = {
    [JM_INK_TRACE + JM_TOP_UTIL] = {COLOR_GREEN, A_NORMAL},
    [JM_INK_TRACE + JM_TOP_SM] = {COLOR_CYAN, A_NORMAL},
    [JM_INK_TRACE + JM_TOP_TENSOR] = {COLOR_MAGENTA, A_NORMAL},
    [JM_INK_TRACE + JM_TOP_DRAM] = {COLOR_CYAN, A_NORMAL},
    [JM_INK_TRACE + JM_TOP_GPU_MEMORY] = {COLOR_BLUE, A_NORMAL},
    [JM_INK_TRACE + JM_TOP_POWER] = {COLOR_YELLOW, A_NORMAL},
    [JM_INK_TRACE + JM_TOP_CPU] = {COLOR_GREEN, A_NORMAL},
    [JM_INK_TRACE + JM_TOP_MEMORY] = {COLOR_BLUE, A_NORMAL},
    [JM_INK_PLAIN] = {DEFAULT_COLOUR, A_NORMAL},
    [JM_INK_QUIET] = {DEFAULT_COLOUR, A_DIM},
    [JM_INK_STRONG] = {DEFAULT_COLOUR, A_BOLD},
    [JM_INK_GOOD] = {COLOR_GREEN, A_NORMAL},
    [JM_INK_WARNING] = {COLOR_YELLOW, A_NORMAL},
    [JM_INK_FAULT] = {COLOR_RED, A_BOLD},
    [JM_INK_HEADING] = {DEFAULT_COLOUR, A_BOLD | A_UNDERLINE},
    [JM_INK_BAR] = {DEFAULT_COLOUR, A_REVERSE},
    [JM_INK_ALARM] = {COLOR_RED, A_BOLD | A_REVERSE},
};

void jm_pen_start(void)
{
    const char *no_colour = getenv("NO_COLOR");
    if ((no_colour && *no_colour) || !has_colors() || start_color() == ERR)
        return;
    short background = use_default_colors() == OK ? DEFAULT_COLOUR : COLOR_BLACK;
    for (int ink = 0; ink < JM_INK_COUNT; ink++)
        if (inks[ink].colour != DEFAULT_COLOUR)
            init_pair((short)(ink + 1), inks[ink].colour, background);
}

struct jm_pen jm_pen_at(int y)
{
    return (struct jm_pen){.y = y, .end = COLS};
}

static void put(struct jm_pen *pen, enum jm_ink ink, const char *adapted, int columns)
{
    size_t length = jm_glyphs_fit(adapted, &columns);
    bool coloured = inks[ink].colour != DEFAULT_COLOUR && COLOR_PAIRS > (int)ink + 1;
    attr_set(inks[ink].attributes, (short)(coloured ? ink + 1 : 0), NULL);
    if (length)
        mvaddnstr(pen->y, pen->x, adapted, (int)length);
    pen->x += columns;
}

void jm_pen_write(struct jm_pen *pen, enum jm_ink ink, const char *text)
{
    char adapted[JM_LINE_BYTES];
    int room = pen->end - pen->x;
    int columns = room;
    if (room <= 0)
        return;
    jm_glyphs_adapt(adapted, sizeof adapted, text);
    bool cut = adapted[jm_glyphs_fit(adapted, &columns)] != '\0';
    put(pen, ink, adapted, room - cut);
    if (cut) {
        jm_glyphs_adapt(adapted, sizeof adapted, "…");
        put(pen, ink, adapted, 1);
    }
}

void jm_pen_format(struct jm_pen *pen, enum jm_ink ink, const char *format, ...)
{
    char text[JM_LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    jm_pen_write(pen, ink, text);
}

void jm_pen_write_at_end(struct jm_pen *pen, enum jm_ink ink, const char *text)
{
    int start = JM_MAX(pen->end - jm_glyphs_width(text), pen->x);
    jm_pen_write(&(struct jm_pen){pen->y, start, pen->end}, ink, text);
    pen->end = start;
}

void jm_pen_fill(struct jm_pen *pen, enum jm_ink ink, const char *glyph, int to)
{
    for (int left = JM_MIN(to, pen->end) - pen->x; left > 0; left--)
        jm_pen_write(pen, ink, glyph);
}

void jm_pen_wrap(struct jm_pen *pen, enum jm_ink ink, const char *text, int top, int bottom)
{
    char adapted[JM_LINE_BYTES];
    jm_glyphs_adapt(adapted, sizeof adapted, text);
    for (const char *next = adapted; *next; pen->y++) {
        int columns = pen->end - pen->x;
        size_t length = jm_glyphs_fit(next, &columns);
        if (length == 0)
            return;
        const char *space = next[length] ? memrchr(next + 1, ' ', length) : NULL;
        length = space ? (size_t)(space - next) : length;
        char line[JM_LINE_BYTES];
        snprintf(line, sizeof line, "%.*s", (int)length, next);
        if (pen->y >= top && pen->y < bottom)
            put(&(struct jm_pen){pen->y, pen->x, pen->end}, ink, line, columns);
        next += length + strspn(next + length, " ");
    }
}
