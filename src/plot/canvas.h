/* What every part of a picture draws with: measures, colours, rules and text. */
#ifndef JM_PLOT_CANVAS_H
#define JM_PLOT_CANVAS_H

#include <cairo.h>
#include <fontconfig/fontconfig.h>
#include <jansson.h>
#include <stdbool.h>

/* Measures are in points of an SVG; a PNG has this many pixels to each. */
#define JM_PIXELS_PER_POINT 1.5
#define JM_PIXEL (1 / JM_PIXELS_PER_POINT)
#define JM_PICTURE_WIDTH 1000.0
#define JM_MARGIN 18.0

#define JM_TEXT_COLOUR "#1c2128"
#define JM_MUTED_COLOUR "#59636e"
#define JM_GRID_COLOUR "#e4e7eb"
#define JM_AXIS_COLOUR "#9aa3ad"
#define JM_ALARM_COLOUR "#c4261d"

struct jm_canvas {
    cairo_t *cairo;
    const FcCharSet *characters; /* those that the font has */
    double left, right;          /* where time starts and ends */
    double duration_s;
};

struct jm_colour {
    double red, green, blue;
};

struct jm_font {
    double size;
    const char *colour;
    bool bold;
};

extern const struct jm_font jm_heading_font, jm_label_font, jm_muted_font;

/* Which part of a text stands at the place that is given. */
#define JM_FROM_LEFT 0.0
#define JM_CENTRED 0.5
#define JM_FROM_RIGHT 1.0

/* From "#rrggbb". */
struct jm_colour jm_colour_of(const char *text);
void jm_canvas_colour(const struct jm_canvas *canvas, const char *colour, double alpha);

static inline double jm_canvas_x(const struct jm_canvas *canvas, double time_s)
{
    return canvas->left + (canvas->right - canvas->left) * time_s / canvas->duration_s;
}

/* The nearest edge between two pixels. */
double jm_snap(double place);

/* A sharp line, across or down, one pixel wide. */
void jm_canvas_rule(const struct jm_canvas *canvas, const char *colour, double x0, double y0,
                    double x1, double y1);

double jm_text_width(const struct jm_canvas *canvas, const struct jm_font *font, const char *text);

/* `y` is the middle of the line. Text wider than `room` is cut short. Returns its width. */
double jm_text_draw(const struct jm_canvas *canvas, const struct jm_font *font, const char *text,
                    double x, double y, double anchor, double room);

/* Fields of a description; empty or 0 where they are absent. */
const char *jm_text_of(const json_t *object, const char *key);
double jm_number_of(const json_t *object, const char *key);

#endif
