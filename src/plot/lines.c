#include "plot/lines.h"

#include <math.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "plot/time_axis.h"
#include "report/charts/packing.h"

enum {
    MOST_DOTTED_POINTS = 40, /* so few samples are each shown */
    MOST_THICK_POINTS = 400, /* beyond that a thick line would blot */
    SWATCH_WIDTH = 16
};

struct frame {
    const struct jm_canvas *canvas;
    const json_t *times;
    double bottom, points_per_unit;
};

/* One of a line's packed runs of values. */
struct values {
    const char *packed;
    size_t count;
    double step;
};

static struct values values_of(const struct frame *frame, const json_t *line, const char *key)
{
    const char *packed = jm_text_of(line, key);
    return (struct values){packed,
                           JM_MIN(strlen(packed) / JM_PACKED_BYTES, json_array_size(frame->times)),
                           jm_number_of(line, "step")};
}

static double x_at(const struct frame *frame, size_t at)
{
    return jm_canvas_x(frame->canvas, json_number_value(json_array_get(frame->times, at)));
}

static double y_of(const struct frame *frame, double value)
{
    return frame->bottom - value * frame->points_per_unit;
}

/* NAN where the value is missing, and beyond either end. */
static double y_at(const struct frame *frame, struct values values, size_t at)
{
    return at < values.count ? y_of(frame, jm_unpack(values.packed, at, values.step)) : NAN;
}

/* A line without a colour is a bound on the others. */
static void choose_stroke(const struct jm_canvas *canvas, const json_t *line, double width)
{
    static const double dashes[] = {5, 3};
    const char *colour = jm_text_of(line, "colour");
    jm_canvas_colour(canvas, *colour ? colour : JM_MUTED_COLOUR, 1);
    cairo_set_dash(canvas->cairo, dashes, *colour ? 0 : JM_COUNT_OF(dashes), 0);
    cairo_set_line_width(canvas->cairo, *colour ? width : 1);
    cairo_set_line_join(canvas->cairo, CAIRO_LINE_JOIN_BEVEL);
}

/* Whether the value stands far out from those on either side, where its own may have spilt. */
static bool is_spike(const struct frame *frame, struct values values, size_t at, double direction)
{
    double y = y_at(frame, values, at);
    for (size_t away = 2; away <= 6; away++)
        if (direction * (y_at(frame, values, at - away) - y) < 6 ||
            direction * (y_at(frame, values, at + away) - y) < 6)
            return false;
    return true;
}

static void add_bar(const struct frame *frame, size_t at, double top, double bottom, double least)
{
    double x = x_at(frame, at);
    double left = jm_snap(at > 0 ? (x_at(frame, at - 1) + x) / 2 : x);
    double right =
        jm_snap(at + 1 < json_array_size(frame->times) ? (x + x_at(frame, at + 1)) / 2 : x);
    if (least > 0)
        right = (left = jm_snap(x - least / 2)) + least;
    if (right > left && jm_snap(bottom) > jm_snap(top))
        cairo_rectangle(frame->canvas->cairo, left, jm_snap(top), right - left,
                        jm_snap(bottom) - jm_snap(top));
}

/* Between points that are far apart, the shade slopes as the line does. */
static void add_slope(const struct frame *frame, struct values low, struct values high, size_t at)
{
    cairo_t *cairo = frame->canvas->cairo;
    if (isnan(y_at(frame, high, at)) || isnan(y_at(frame, high, at + 1)))
        return;
    cairo_move_to(cairo, x_at(frame, at), y_at(frame, high, at));
    cairo_line_to(cairo, x_at(frame, at + 1), y_at(frame, high, at + 1));
    cairo_line_to(cairo, x_at(frame, at + 1), y_at(frame, low, at + 1));
    cairo_line_to(cairo, x_at(frame, at), y_at(frame, low, at));
    cairo_close_path(cairo);
}

/* From the least to the most in each point, as a shade. A lone spike would be too faint in it. */
static void draw_range(const struct frame *frame, const json_t *line)
{
    struct values low = values_of(frame, line, "low");
    struct values high = values_of(frame, line, "high");
    struct values mean = values_of(frame, line, "mean");
    for (size_t i = 0; i < high.count; i++) {
        if (high.count > MOST_THICK_POINTS)
            add_bar(frame, i, y_at(frame, high, i), y_at(frame, low, i), 0);
        else
            add_slope(frame, low, high, i);
    }
    jm_canvas_colour(frame->canvas, jm_text_of(line, "colour"), 0.22);
    cairo_fill(frame->canvas->cairo);
    for (size_t i = 0; high.count > MOST_THICK_POINTS && i < high.count; i++) {
        if (is_spike(frame, high, i, 1))
            add_bar(frame, i, y_at(frame, high, i), y_at(frame, mean, i), JM_PIXEL);
        if (is_spike(frame, low, i, -1))
            add_bar(frame, i, y_at(frame, mean, i), y_at(frame, low, i), JM_PIXEL);
    }
    jm_canvas_colour(frame->canvas, jm_text_of(line, "colour"), 0.8);
    cairo_fill(frame->canvas->cairo);
}

static void draw_mean(const struct frame *frame, const json_t *line)
{
    cairo_t *cairo = frame->canvas->cairo;
    struct values mean = values_of(frame, line, "mean");
    choose_stroke(frame->canvas, line, mean.count > MOST_THICK_POINTS ? 1.1 : 1.6);
    for (size_t i = 0; i < mean.count; i++) {
        double y = y_at(frame, mean, i);
        double before = y_at(frame, mean, i - 1);
        if (!isnan(y) && (y != before || y != y_at(frame, mean, i + 1)))
            (isnan(before) ? cairo_move_to : cairo_line_to)(cairo, x_at(frame, i), y);
    }
    cairo_stroke(cairo);
    bool dotted = mean.count <= MOST_DOTTED_POINTS && json_object_get(line, "colour");
    for (size_t i = 0; i < mean.count; i++) {
        double y = y_at(frame, mean, i);
        bool alone = isnan(y_at(frame, mean, i - 1)) && isnan(y_at(frame, mean, i + 1));
        if (!isnan(y) && (alone || dotted)) {
            cairo_new_sub_path(cairo);
            cairo_arc(cairo, x_at(frame, i), y, mean.count > MOST_THICK_POINTS ? 1.2 : 2.4, 0,
                      2 * M_PI);
        }
    }
    cairo_fill(cairo);
}

static void draw_scale(const struct frame *frame, const json_t *chart)
{
    const struct jm_canvas *canvas = frame->canvas;
    double tick = jm_number_of(chart, "tick");
    for (int i = 0; tick > 0 && i * tick <= jm_number_of(chart, "top") * (1 + 1e-6); i++) {
        char label[32];
        double y = y_of(frame, i * tick);
        jm_text_format(label, sizeof label, "%g", i * tick);
        jm_canvas_rule(canvas, JM_GRID_COLOUR, canvas->left, y, canvas->right, y);
        jm_text_draw(canvas, &jm_muted_font, label, canvas->left - 7, y, JM_FROM_RIGHT, INFINITY);
    }
}

static void draw_limit(const struct frame *frame, const json_t *limit)
{
    const struct jm_canvas *canvas = frame->canvas;
    double y = y_of(frame, jm_number_of(limit, "value"));
    choose_stroke(canvas, limit, 1);
    cairo_move_to(canvas->cairo, canvas->left, y);
    cairo_line_to(canvas->cairo, canvas->right, y);
    cairo_stroke(canvas->cairo);
}

void jm_draw_lines(const struct jm_canvas *canvas, const json_t *chart, const json_t *times,
                   double top, double bottom)
{
    struct frame frame = {canvas, times, bottom, (bottom - top) / jm_number_of(chart, "top")};
    const json_t *lines = json_object_get(chart, "lines");
    jm_draw_time_grid(canvas, top, bottom);
    draw_scale(&frame, chart);
    jm_draw_time_axis(canvas, bottom);
    cairo_save(canvas->cairo);
    cairo_rectangle(canvas->cairo, 0, jm_snap(top - 4), JM_PICTURE_WIDTH,
                    jm_snap(bottom - top + 8));
    cairo_clip(canvas->cairo);
    const json_t *limit = json_object_get(chart, "limit");
    if (limit && jm_number_of(limit, "value") <= jm_number_of(chart, "top"))
        draw_limit(&frame, limit);
    /* The first line matters most, so it is drawn last. */
    for (size_t i = json_array_size(lines); i-- > 0;)
        draw_range(&frame, json_array_get(lines, i));
    for (size_t i = json_array_size(lines); i-- > 0;)
        draw_mean(&frame, json_array_get(lines, i));
    cairo_restore(canvas->cairo);
}

static void draw_entry(const struct jm_canvas *canvas, const json_t *entry, double x, double y)
{
    cairo_save(canvas->cairo);
    choose_stroke(canvas, entry, 3);
    cairo_move_to(canvas->cairo, x, y);
    cairo_rel_line_to(canvas->cairo, SWATCH_WIDTH - 3, 0);
    cairo_stroke(canvas->cairo);
    cairo_restore(canvas->cairo);
    x += SWATCH_WIDTH + 2;
    x += jm_text_draw(canvas, &jm_label_font, jm_text_of(entry, "label"), x, y, JM_FROM_LEFT,
                      INFINITY);
    jm_text_draw(canvas, &jm_muted_font, jm_text_of(entry, "figure"), x + 5, y, JM_FROM_LEFT,
                 INFINITY);
}

int jm_draw_legend(const struct jm_canvas *canvas, const json_t *chart, double left, double y)
{
    const json_t *lines = json_object_get(chart, "lines");
    const json_t *limit = json_object_get(chart, "limit");
    int row = 0;
    double x = left;
    for (size_t i = 0; i < json_array_size(lines) + (limit != NULL); i++) {
        const json_t *entry = i < json_array_size(lines) ? json_array_get(lines, i) : limit;
        double width = SWATCH_WIDTH + 7 +
                       jm_text_width(canvas, &jm_label_font, jm_text_of(entry, "label")) +
                       jm_text_width(canvas, &jm_muted_font, jm_text_of(entry, "figure"));
        if (x > left && x + width > JM_PICTURE_WIDTH - JM_MARGIN) {
            x = left;
            row++;
        }
        if (!isnan(y))
            draw_entry(canvas, entry, x, y + row * JM_LEGEND_ROW_HEIGHT);
        x += width + 14;
    }
    return row + 1;
}
