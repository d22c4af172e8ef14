#include "top/view/glyphs.h"

#include <langinfo.h>
#include <limits.h>
#include <math.h>
#include <string.h>
#include <wchar.h>

#include "base/array.h"
#include "base/text.h"

/* The blocks come first, in order of height. */
static const struct {
    const char *glyph, *ascii;
} fallbacks[] = {
    {" ", " "}, {"▁", "_"}, {"▂", "."}, {"▃", "-"}, {"▄", "="}, {"▅", "+"}, {"▆", "*"}, {"▇", "#"},
    {"█", "#"}, {"■", "#"}, {"·", "."}, {"─", "-"}, {"│", "|"}, {"┤", "|"}, {"┃", "|"}, {"×", "x"},
    {"°", ""},  {"…", "~"}, {"▼", "v"}, {"▲", "^"}, {"←", "<"}, {"→", ">"},
};

static const char *ascii_fallback(const char *character)
{
    for (size_t i = 0; i < JM_COUNT_OF(fallbacks); i++)
        if (jm_text_starts_with(character, fallbacks[i].glyph))
            return fallbacks[i].ascii;
    return "?";
}

void jm_glyphs_adapt(char *out, size_t size, const char *text)
{
    jm_text_printable(out, size, text);
    if (strcmp(nl_langinfo(CODESET), "UTF-8") == 0)
        return;
    char *end = out;
    for (const char *next = out; *next; next++) {
        unsigned char byte = (unsigned char)*next;
        if (byte < 0x80) {
            *end++ = *next;
        } else if (byte >= 0xc0) {
            const char *ascii = ascii_fallback(next);
            if (*ascii)
                *end++ = *ascii;
        }
    }
    *end = '\0';
}

size_t jm_glyphs_fit(const char *text, int *columns)
{
    mbstate_t state = {0};
    size_t length = strlen(text);
    size_t used = 0;
    int filled = 0;
    while (used < length) {
        wchar_t character;
        size_t bytes = mbrtowc(&character, text + used, length - used, &state);
        if (bytes > length)
            break;
        int width = wcwidth(character);
        width = width < 0 ? 1 : width;
        if (filled + width > *columns)
            break;
        filled += width;
        used += bytes;
    }
    *columns = filled;
    return used;
}

int jm_glyphs_width(const char *text)
{
    char adapted[JM_LINE_BYTES];
    int columns = INT_MAX;
    jm_glyphs_adapt(adapted, sizeof adapted, text);
    jm_glyphs_fit(adapted, &columns);
    return columns;
}

const char *jm_glyphs_block(int eighths)
{
    return fallbacks[JM_MAX(JM_MIN(eighths, 8), 0)].glyph;
}

const char *jm_glyphs_spark(double share)
{
    /* Seven eighths at most, so that the sparklines of two rows do not touch. */
    return jm_glyphs_block(isnan(share) ? 0 : 1 + (int)lround(6 * fmin(share, 1)));
}
