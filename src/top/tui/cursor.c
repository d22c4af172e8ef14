#include "top/tui/cursor.h"

#include <curses.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_COLOUR = -1
};

/* The screen must read as well without colours, so none carries a meaning alone. */
static const struct {
    short colour;
    attr_t attributes;
} styles[JM_STYLE_COUNT] = {
    [JM_STYLE_GREEN] = {COLOR_GREEN, A_NORMAL},
    [JM_STYLE_CYAN] = {COLOR_CYAN, A_NORMAL},
    [JM_STYLE_MAGENTA] = {COLOR_MAGENTA, A_NORMAL},
    [JM_STYLE_BLUE] = {COLOR_BLUE, A_NORMAL},
    [JM_STYLE_YELLOW] = {COLOR_YELLOW, A_NORMAL},
    [JM_STYLE_PLAIN] = {DEFAULT_COLOUR, A_NORMAL},
    [JM_STYLE_QUIET] = {DEFAULT_COLOUR, A_DIM},
    [JM_STYLE_STRONG] = {DEFAULT_COLOUR, A_BOLD},
    [JM_STYLE_GOOD] = {COLOR_GREEN, A_NORMAL},
    [JM_STYLE_WARNING] = {COLOR_YELLOW, A_NORMAL},
    [JM_STYLE_FAULT] = {COLOR_RED, A_BOLD},
    [JM_STYLE_HEADING] = {DEFAULT_COLOUR, A_BOLD | A_UNDERLINE},
    [JM_STYLE_BAR] = {DEFAULT_COLOUR, A_REVERSE},
    [JM_STYLE_ALARM] = {COLOR_RED, A_BOLD | A_REVERSE},
};

void jm_cursor_init_colours(void)
{
    const char *no_colour = getenv("NO_COLOR");
    if ((no_colour && *no_colour) || !has_colors() || start_color() == ERR)
        return;
    short background = use_default_colors() == OK ? DEFAULT_COLOUR : COLOR_BLACK;
    for (int style = 0; style < JM_STYLE_COUNT; style++)
        if (styles[style].colour != DEFAULT_COLOUR)
            init_pair((short)(style + 1), styles[style].colour, background);
}

struct jm_cursor jm_cursor_at(int y)
{
    return (struct jm_cursor){.y = y, .end = COLS};
}

static void put(struct jm_cursor *cursor, enum jm_top_style style, const char *adapted, int columns)
{
    size_t length = jm_glyphs_fit(adapted, &columns);
    bool coloured = styles[style].colour != DEFAULT_COLOUR && COLOR_PAIRS > (int)style + 1;
    attr_set(styles[style].attributes, (short)(coloured ? style + 1 : 0), NULL);
    if (length)
        mvaddnstr(cursor->y, cursor->x, adapted, (int)length);
    cursor->x += columns;
}

void jm_cursor_write(struct jm_cursor *cursor, enum jm_top_style style, const char *text)
{
    char adapted[JM_LINE_BYTES];
    int room = cursor->end - cursor->x;
    int columns = room;
    if (room <= 0)
        return;
    jm_glyphs_adapt(adapted, sizeof adapted, text);
    bool cut = adapted[jm_glyphs_fit(adapted, &columns)] != '\0';
    put(cursor, style, adapted, room - cut);
    if (cut) {
        jm_glyphs_adapt(adapted, sizeof adapted, "…");
        put(cursor, style, adapted, 1);
    }
}

void jm_cursor_format(struct jm_cursor *cursor, enum jm_top_style style, const char *format, ...)
{
    char text[JM_LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    jm_cursor_write(cursor, style, text);
}

void jm_cursor_write_at_end(struct jm_cursor *cursor, enum jm_top_style style, const char *text)
{
    int start = JM_MAX(cursor->end - jm_glyphs_width(text), cursor->x);
    jm_cursor_write(&(struct jm_cursor){cursor->y, start, cursor->end}, style, text);
    cursor->end = start;
}

void jm_cursor_fill(struct jm_cursor *cursor, enum jm_top_style style, const char *glyph, int to)
{
    for (int left = JM_MIN(to, cursor->end) - cursor->x; left > 0; left--)
        jm_cursor_write(cursor, style, glyph);
}

void jm_cursor_wrap(struct jm_cursor *cursor, enum jm_top_style style, const char *text, int top,
                    int bottom)
{
    char adapted[JM_LINE_BYTES];
    jm_glyphs_adapt(adapted, sizeof adapted, text);
    for (const char *next = adapted; *next; cursor->y++) {
        int columns = cursor->end - cursor->x;
        size_t length = jm_glyphs_fit(next, &columns);
        if (length == 0)
            return;
        const char *space = next[length] ? memrchr(next + 1, ' ', length) : NULL;
        length = space ? (size_t)(space - next) : length;
        char line[JM_LINE_BYTES];
        snprintf(line, sizeof line, "%.*s", (int)length, next);
        if (cursor->y >= top && cursor->y < bottom)
            put(&(struct jm_cursor){cursor->y, cursor->x, cursor->end}, style, line, columns);
        next += length + strspn(next + length, " ");
    }
}
