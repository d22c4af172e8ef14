#include "plot/time_axis.h"

#include <math.h>

#include "base/array.h"
#include "base/text.h"
#include "report/charts/packing.h"

enum {
    MOST_TICKS = 12,
    MOST_MARK_LABELS = 32,
    MINUTE = 60,
    HOUR = 60 * MINUTE,
    DAY = 24 * HOUR
};

static double tick_step_s(double duration_s)
{
    static const int steps[] = {15,          30,          MINUTE,   2 * MINUTE, 5 * MINUTE,
                                10 * MINUTE, 15 * MINUTE, HOUR / 2, HOUR,       2 * HOUR,
                                3 * HOUR,    6 * HOUR,    DAY / 2,  DAY};
    double least_s = duration_s / MOST_TICKS;
    if (least_s <= 10)
        return jm_round_step(least_s);
    for (size_t i = 0; i < JM_COUNT_OF(steps); i++)
        if (steps[i] >= least_s)
            return steps[i];
    return DAY * jm_round_step(least_s / DAY);
}

static int tick_count(const struct jm_canvas *canvas)
{
    return 1 + (int)(canvas->duration_s / tick_step_s(canvas->duration_s) + 1e-9);
}

void jm_draw_time_grid(const struct jm_canvas *canvas, double top, double bottom)
{
    for (int i = 0; i < tick_count(canvas); i++) {
        double x = jm_canvas_x(canvas, i * tick_step_s(canvas->duration_s));
        jm_canvas_rule(canvas, JM_GRID_COLOUR, x, top, x, bottom);
    }
}

void jm_draw_time_axis(const struct jm_canvas *canvas, double y)
{
    static const struct {
        int seconds;
        const char *name;
    } units[] = {{DAY, "d"}, {HOUR, "h"}, {MINUTE, "min"}, {1, "s"}};
    double step_s = tick_step_s(canvas->duration_s);
    size_t unit = 0;
    while (unit + 1 < JM_COUNT_OF(units) && units[unit].seconds > step_s)
        unit++;
    jm_canvas_rule(canvas, JM_AXIS_COLOUR, canvas->left, y, canvas->right, y);
    for (int i = 0; i < tick_count(canvas); i++) {
        char label[32];
        double x = jm_canvas_x(canvas, i * step_s);
        jm_text_format(label, sizeof label, "%g %s", i * step_s / units[unit].seconds,
                       units[unit].name);
        jm_canvas_rule(canvas, JM_AXIS_COLOUR, x, y, x, y + 4);
        jm_text_draw(canvas, &jm_muted_font, i ? label : "0", x, y + 12, JM_CENTRED, INFINITY);
    }
}

static bool is_alarm(const json_t *mark)
{
    return json_is_true(json_object_get(mark, "alarm"));
}

static const char *mark_colour(const json_t *mark)
{
    return is_alarm(mark) ? JM_ALARM_COLOUR : JM_MUTED_COLOUR;
}

static double x_of(const struct jm_canvas *canvas, const json_t *mark)
{
    return jm_snap(jm_canvas_x(canvas, jm_number_of(mark, "time_s"))) + JM_PIXEL / 2;
}

void jm_draw_mark_lines(const struct jm_canvas *canvas, const json_t *marks, double top,
                        double bottom)
{
    static const double dashes[] = {2, 2};
    size_t i;
    const json_t *mark;
    cairo_save(canvas->cairo);
    cairo_set_dash(canvas->cairo, dashes, JM_COUNT_OF(dashes), 0);
    cairo_set_line_width(canvas->cairo, JM_PIXEL);
    json_array_foreach (marks, i, mark) {
        jm_canvas_colour(canvas, mark_colour(mark), is_alarm(mark) ? 1 : 0.6);
        cairo_move_to(canvas->cairo, x_of(canvas, mark), top);
        cairo_line_to(canvas->cairo, x_of(canvas, mark), bottom);
        cairo_stroke(canvas->cairo);
    }
    cairo_restore(canvas->cairo);
}

struct taken {
    struct {
        double left, right;
    } places[MOST_MARK_LABELS];
    size_t count;
};

static bool take_place(struct taken *taken, double left, double right)
{
    for (size_t i = 0; i < taken->count; i++)
        if (left < taken->places[i].right + 8 && right > taken->places[i].left - 8)
            return false;
    if (taken->count == MOST_MARK_LABELS)
        return false;
    taken->places[taken->count].left = left;
    taken->places[taken->count++].right = right;
    return true;
}

static void draw_mark_label(const struct jm_canvas *canvas, const json_t *mark, double y,
                            struct taken *taken)
{
    struct jm_font font = {10, mark_colour(mark), is_alarm(mark)};
    double x = x_of(canvas, mark);
    jm_canvas_colour(canvas, font.colour, 1);
    cairo_move_to(canvas->cairo, x, y + 21);
    cairo_rel_line_to(canvas->cairo, -3.5, -6);
    cairo_rel_line_to(canvas->cairo, 7, 0);
    cairo_fill(canvas->cairo);
    const char *label = jm_text_of(mark, "label");
    double width = jm_text_width(canvas, &font, label);
    double left = fmin(fmax(x - width / 2, canvas->left - 10), canvas->right + 10 - width);
    if (take_place(taken, left, left + width))
        jm_text_draw(canvas, &font, label, left, y + 7, JM_FROM_LEFT, INFINITY);
}

void jm_draw_mark_labels(const struct jm_canvas *canvas, const json_t *marks, double y)
{
    struct taken taken = {.count = 0};
    size_t i;
    const json_t *mark;
    for (int alarms = 1; alarms >= 0; alarms--)
        json_array_foreach (marks, i, mark)
            if (is_alarm(mark) == alarms)
                draw_mark_label(canvas, mark, y, &taken);
}
