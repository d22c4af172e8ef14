#include "plot/canvas.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "plot/fonts.h"

#define ELLIPSIS "..."

enum {
    LONGEST_TEXT = 400
};

const struct jm_font jm_heading_font = {12, JM_TEXT_COLOUR, true};
const struct jm_font jm_label_font = {11, JM_TEXT_COLOUR, false};
const struct jm_font jm_muted_font = {11, JM_MUTED_COLOUR, false};

struct jm_colour jm_colour_of(const char *text)
{
    unsigned long bits = strtoul(text + (*text == '#'), NULL, 16);
    return (struct jm_colour){(double)(bits >> 16 & 255) / 255, (double)(bits >> 8 & 255) / 255,
                              (double)(bits & 255) / 255};
}

void jm_canvas_colour(const struct jm_canvas *canvas, const char *colour, double alpha)
{
    struct jm_colour parts = jm_colour_of(colour);
    cairo_set_source_rgba(canvas->cairo, parts.red, parts.green, parts.blue, alpha);
}

double jm_snap(double place)
{
    return round(place * JM_PIXELS_PER_POINT) * JM_PIXEL;
}

void jm_canvas_rule(const struct jm_canvas *canvas, const char *colour, double x0, double y0,
                    double x1, double y1)
{
    jm_canvas_colour(canvas, colour, 1);
    cairo_rectangle(canvas->cairo, jm_snap(x0), jm_snap(y0),
                    fmax(jm_snap(x1) - jm_snap(x0), JM_PIXEL),
                    fmax(jm_snap(y1) - jm_snap(y0), JM_PIXEL));
    cairo_fill(canvas->cairo);
}

/* Characters that the font lacks become '?', where they would be drawn as boxes. */
static void make_drawable(const struct jm_canvas *canvas, char out[LONGEST_TEXT], const char *text)
{
    jm_text_printable(out, LONGEST_TEXT - strlen(ELLIPSIS), text);
    size_t used = 0;
    for (const char *at = out; *at;) {
        FcChar32 code;
        int length = FcUtf8ToUcs4((const FcChar8 *)at, &code, (int)strlen(at));
        bool known = length > 0 && FcCharSetHasChar(canvas->characters, code);
        size_t written = known ? (size_t)length : 1;
        memmove(out + used, known ? at : "?", written);
        used += written;
        at += length > 0 ? length : 1;
    }
    out[used] = '\0';
}

static double measure(const struct jm_canvas *canvas, const struct jm_font *font, const char *text)
{
    cairo_select_font_face(canvas->cairo, JM_FONT_FAMILY, CAIRO_FONT_SLANT_NORMAL,
                           font->bold ? CAIRO_FONT_WEIGHT_BOLD : CAIRO_FONT_WEIGHT_NORMAL);
    cairo_set_font_size(canvas->cairo, font->size);
    cairo_text_extents_t extents;
    cairo_text_extents(canvas->cairo, text, &extents);
    return extents.x_advance;
}

double jm_text_width(const struct jm_canvas *canvas, const struct jm_font *font, const char *text)
{
    char drawable[LONGEST_TEXT];
    make_drawable(canvas, drawable, text);
    return measure(canvas, font, drawable);
}

double jm_text_draw(const struct jm_canvas *canvas, const struct jm_font *font, const char *text,
                    double x, double y, double anchor, double room)
{
    char drawable[LONGEST_TEXT];
    make_drawable(canvas, drawable, text);
    double width = measure(canvas, font, drawable);
    for (size_t length = strlen(drawable); width > room && length > 0;) {
        do
            length--;
        while (((unsigned char)drawable[length] & 0xc0) == 0x80);
        memcpy(drawable + length, ELLIPSIS, sizeof ELLIPSIS);
        width = measure(canvas, font, drawable);
    }
    jm_canvas_colour(canvas, font->colour, 1);
    /* The middle of a digit is about that far above the baseline. */
    cairo_move_to(canvas->cairo, x - anchor * width, jm_snap(y + 0.36 * font->size));
    cairo_show_text(canvas->cairo, drawable);
    cairo_new_path(canvas->cairo);
    return width;
}

const char *jm_text_of(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

double jm_number_of(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}
