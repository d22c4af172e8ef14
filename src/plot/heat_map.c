#include "plot/heat_map.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "plot/time_axis.h"
#include "report/charts/packing.h"

enum {
    SHADES = 256,
    LABEL_HEIGHT = 12,
    WIDEST_LABEL = 170,
    KEY_WIDTH = 140
};

static const struct jm_font row_font = {10, JM_MUTED_COLOUR, false};
static const struct jm_font outlier_font = {10, JM_TEXT_COLOUR, true};

static size_t row_count(const json_t *map)
{
    return json_array_size(json_object_get(map, "rows"));
}

static const json_t *row_at(const json_t *map, size_t at)
{
    return json_array_get(json_object_get(map, "rows"), at);
}

/* Whole pixels, and at least one, so that no row is lost. */
static int row_pixels(const json_t *map)
{
    size_t fitting = 1100 / JM_MAX(row_count(map), 1);
    return (int)JM_MAX(JM_MIN(fitting, row_count(map) > 16 ? 18 : 24), 1);
}

static bool labels_fit(const json_t *map)
{
    return row_pixels(map) * JM_PIXEL >= LABEL_HEIGHT - 1;
}

static bool is_outlier(const json_t *row)
{
    return json_is_true(json_object_get(row, "outlier"));
}

double jm_heat_map_height(const json_t *map)
{
    return (double)row_count(map) * row_pixels(map) * JM_PIXEL;
}

/* Where rows are too thin for a label each, their nodes are named, and the rows that stand out. */
static const char *left_label(const json_t *map, const json_t *row)
{
    return jm_text_of(row, !labels_fit(map) && *jm_text_of(row, "node") ? "node" : "label");
}

static const char *right_label(const json_t *map, const json_t *row)
{
    return jm_text_of(row, labels_fit(map) ? "figure" : "callout");
}

void jm_heat_map_margins(const struct jm_canvas *canvas, const json_t *map, double *left,
                         double *right)
{
    *left = *right = 0;
    for (size_t i = 0; i < row_count(map); i++) {
        const char *label = right_label(map, row_at(map, i));
        *left = fmax(*left, jm_text_width(canvas, &outlier_font, left_label(map, row_at(map, i))));
        *right = fmax(*right, jm_text_width(canvas, &outlier_font, label));
    }
    *left = fmin(*left, WIDEST_LABEL) + 8;
    *right = fmin(*right, WIDEST_LABEL) + 12;
}

static uint32_t mix(double from, double to, double share)
{
    return (uint32_t)lround(255 * (from + (to - from) * share));
}

static void make_shades(const json_t *map, uint32_t shades[SHADES])
{
    const json_t *ramp = json_object_get(map, "ramp");
    size_t last = json_array_size(ramp) - 1;
    for (size_t i = 0; i < SHADES; i++) {
        double place = (double)(i * last) / (SHADES - 1);
        size_t stop = JM_MIN((size_t)place, last - 1);
        struct jm_colour from = jm_colour_of(json_string_value(json_array_get(ramp, stop)));
        struct jm_colour to = jm_colour_of(json_string_value(json_array_get(ramp, stop + 1)));
        double share = place - (double)stop;
        shades[i] = mix(from.red, to.red, share) << 16 | mix(from.green, to.green, share) << 8 |
                    mix(from.blue, to.blue, share);
    }
}

/* Stripes, which no value's colour can be taken for. */
static uint32_t missing_shade(int x, int y)
{
    return (x + y) % 7 < 2 ? 0xb4bac2 : 0xffffff;
}

static uint32_t *pixel_row(cairo_surface_t *image, int y)
{
    return (uint32_t *)(void *)(cairo_image_surface_get_data(image) +
                                (ptrdiff_t)y * cairo_image_surface_get_stride(image));
}

/* Puts an image of the PNG's own pixels in place, and destroys it. */
static void place_image(const struct jm_canvas *canvas, cairo_surface_t *image, double x, double y)
{
    cairo_surface_mark_dirty(image);
    cairo_save(canvas->cairo);
    cairo_translate(canvas->cairo, jm_snap(x), jm_snap(y));
    cairo_scale(canvas->cairo, JM_PIXEL, JM_PIXEL);
    cairo_set_source_surface(canvas->cairo, image, 0, 0);
    cairo_pattern_set_filter(cairo_get_source(canvas->cairo), CAIRO_FILTER_NEAREST);
    cairo_paint(canvas->cairo);
    cairo_restore(canvas->cairo);
    cairo_surface_destroy(image);
}

static void paint_row(cairo_surface_t *image, const json_t *map, const char *cells, int top,
                      int height, const uint32_t shades[SHADES])
{
    int width = cairo_image_surface_get_width(image);
    size_t count = strlen(cells) / JM_PACKED_BYTES;
    double step = jm_number_of(map, "step") / jm_number_of(map, "top") * (SHADES - 1);
    for (int x = 0; x < width; x++) {
        double shade = count ? jm_unpack(cells, (size_t)x * count / (size_t)width, step) : NAN;
        for (int y = top; y < top + height; y++)
            pixel_row(image, y)[x] =
                isnan(shade) ? missing_shade(x, y) : shades[lround(fmin(shade, SHADES - 1))];
    }
}

static void draw_cells(const struct jm_canvas *canvas, const json_t *map, double top)
{
    uint32_t shades[SHADES];
    make_shades(map, shades);
    int width = (int)lround((jm_snap(canvas->right) - jm_snap(canvas->left)) * JM_PIXELS_PER_POINT);
    int height = row_pixels(map);
    /* An image has at most 32767 rows of pixels, and a job may have more GPUs. */
    for (size_t first = 0, count; first < row_count(map); first += count) {
        count = JM_MIN(row_count(map) - first, 1024);
        cairo_surface_t *image =
            cairo_image_surface_create(CAIRO_FORMAT_RGB24, width, (int)count * height);
        for (size_t i = 0; i < count && cairo_image_surface_get_data(image); i++)
            paint_row(image, map, jm_text_of(row_at(map, first + i), "cells"), (int)i * height,
                      height, shades);
        place_image(canvas, image, canvas->left, top + (double)first * height * JM_PIXEL);
    }
}

/* Each label stands at the middle of the rows that it names. */
static void draw_left_labels(const struct jm_canvas *canvas, const json_t *map, double top)
{
    double height = row_pixels(map) * JM_PIXEL;
    double free_from = -INFINITY;
    for (size_t first = 0, end = 1; first < row_count(map); first = end++) {
        const json_t *row = row_at(map, first);
        const char *label = left_label(map, row);
        while (end < row_count(map) && strcmp(label, left_label(map, row_at(map, end))) == 0)
            end++;
        double y = top + (double)first * height;
        double middle = top + (double)(first + end) / 2 * height;
        if (first > 0 && height >= 3)
            jm_canvas_rule(canvas, "#ffffff", canvas->left, y, canvas->right, y);
        if (!labels_fit(map) && middle < free_from)
            continue;
        free_from = middle + LABEL_HEIGHT;
        if (!labels_fit(map))
            jm_canvas_rule(canvas, JM_AXIS_COLOUR, canvas->left - 4, middle, canvas->left, middle);
        jm_text_draw(canvas, labels_fit(map) && is_outlier(row) ? &outlier_font : &row_font, label,
                     canvas->left - 7, middle, JM_FROM_RIGHT, WIDEST_LABEL);
    }
}

static void draw_right_labels(const struct jm_canvas *canvas, const json_t *map, double top)
{
    double height = row_pixels(map) * JM_PIXEL;
    double free_from = -INFINITY;
    for (size_t i = 0; i < row_count(map); i++) {
        const char *label = right_label(map, row_at(map, i));
        double row_y = top + ((double)i + 0.5) * height;
        double y = fmax(row_y, free_from);
        if (!*label || y > top + jm_heat_map_height(map) + LABEL_HEIGHT)
            continue;
        free_from = y + LABEL_HEIGHT - 1;
        jm_text_draw(canvas, is_outlier(row_at(map, i)) ? &outlier_font : &row_font, label,
                     canvas->right + 10, y, JM_FROM_LEFT, WIDEST_LABEL);
        if (labels_fit(map))
            continue;
        jm_canvas_colour(canvas, JM_TEXT_COLOUR, 1);
        cairo_set_line_width(canvas->cairo, JM_PIXEL);
        cairo_move_to(canvas->cairo, canvas->right, row_y);
        cairo_line_to(canvas->cairo, canvas->right + 8, y);
        cairo_stroke(canvas->cairo);
    }
}

void jm_draw_heat_map(const struct jm_canvas *canvas, const json_t *map, double top)
{
    draw_cells(canvas, map, top);
    draw_left_labels(canvas, map, top);
    draw_right_labels(canvas, map, top);
    if (labels_fit(map))
        jm_text_draw(canvas, &row_font, "mean", canvas->right + 10, top - 8, JM_FROM_LEFT,
                     INFINITY);
    jm_draw_time_axis(canvas, top + jm_heat_map_height(map));
}

/* The scale from least to most, or with NULL the stripes of what is missing. */
static double draw_swatch(const struct jm_canvas *canvas, const uint32_t *shades, double x,
                          double y)
{
    int width = shades ? (int)(KEY_WIDTH * JM_PIXELS_PER_POINT) : 24;
    int height = 14;
    cairo_surface_t *image = cairo_image_surface_create(CAIRO_FORMAT_RGB24, width, height);
    for (int row = 0; row < height && cairo_image_surface_get_data(image); row++)
        for (int column = 0; column < width; column++)
            pixel_row(image, row)[column] =
                shades ? shades[column * SHADES / width] : missing_shade(column, row);
    place_image(canvas, image, x, y - height * JM_PIXEL / 2);
    return width * JM_PIXEL;
}

void jm_draw_heat_key(const struct jm_canvas *canvas, const json_t *map, double left, double y)
{
    uint32_t shades[SHADES];
    make_shades(map, shades);
    char most[32];
    jm_text_format(most, sizeof most, "%.4g", jm_number_of(map, "top"));
    double x =
        left + jm_text_draw(canvas, &jm_muted_font, "0", left, y, JM_FROM_LEFT, INFINITY) + 5;
    x += draw_swatch(canvas, shades, x, y) + 5;
    x += jm_text_draw(canvas, &jm_muted_font, most, x, y, JM_FROM_LEFT, INFINITY) + 18;
    x += draw_swatch(canvas, NULL, x, y) + 5;
    jm_text_draw(canvas, &jm_muted_font, "no data", x, y, JM_FROM_LEFT, INFINITY);
}
