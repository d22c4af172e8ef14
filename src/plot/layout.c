#include "plot/layout.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "plot/heat_map.h"
#include "plot/lines.h"
#include "plot/time_axis.h"

#define TEXT_ROOM (JM_PICTURE_WIDTH - 2 * JM_MARGIN)
#define NOTE_HEIGHT 16.0

struct picture_layout {
    struct jm_canvas canvas;
    const json_t *picture;
    const json_t *marks;
    bool draws;
    double y; /* where the next part starts */
};

static void choose_margins(struct picture_layout *layout)
{
    double left = 44;
    double right = 10;
    size_t i;
    const json_t *map;
    json_array_foreach (json_object_get(layout->picture, "heat_maps"), i, map) {
        double map_left, map_right;
        jm_heat_map_margins(&layout->canvas, map, &map_left, &map_right);
        left = fmax(left, map_left);
        right = fmax(right, map_right);
    }
    layout->canvas.left = jm_snap(JM_MARGIN + left);
    layout->canvas.right = jm_snap(JM_PICTURE_WIDTH - JM_MARGIN - right);
}

static void add_text(struct picture_layout *layout, const struct jm_font *font, const char *text,
                     double height)
{
    if (layout->draws)
        jm_text_draw(&layout->canvas, font, text, JM_MARGIN, layout->y + height / 2, JM_FROM_LEFT,
                     TEXT_ROOM);
    layout->y += *text ? height : 0;
}

/* Wrapped at spaces. */
static void add_paragraph(struct picture_layout *layout, const char *text)
{
    while (*text) {
        char line[256];
        jm_text_copy(line, sizeof line, text);
        bool cut = text[strlen(line)] != '\0';
        for (char *space; (space = strrchr(line, ' ')) && space > line &&
                          (cut || jm_text_width(&layout->canvas, &jm_muted_font, line) > TEXT_ROOM);
             cut = false)
            *space = '\0';
        add_text(layout, &jm_muted_font, line, NOTE_HEIGHT);
        text += strlen(line);
        text += strspn(text, " ");
    }
}

/* The part's title, unit and remark. Returns where its legend may start. */
static double add_heading(const struct picture_layout *layout, const json_t *part, double y)
{
    const struct jm_canvas *canvas = &layout->canvas;
    const char *title = jm_text_of(part, "title");
    const char *unit = jm_text_of(part, "unit");
    const char *remark = jm_text_of(part, "remark");
    char rest[96];
    jm_text_format(rest, sizeof rest, "%s%s%s", unit, *unit && *remark ? ", " : "", remark);
    double rest_x = JM_MARGIN + jm_text_width(canvas, &jm_heading_font, title) + 6;
    if (layout->draws) {
        jm_text_draw(canvas, &jm_heading_font, title, JM_MARGIN, y, JM_FROM_LEFT, INFINITY);
        jm_text_draw(canvas, &jm_muted_font, rest, rest_x, y, JM_FROM_LEFT, INFINITY);
    }
    return rest_x + jm_text_width(canvas, &jm_muted_font, rest) + 22;
}

static void close_part(struct picture_layout *layout, double top, double height)
{
    if (layout->draws)
        jm_draw_mark_lines(&layout->canvas, layout->marks, top, top + height);
    layout->y = top + height + JM_TICK_LABELS_HEIGHT + 8;
}

/* The events are named once, above the first part. Returns where the part itself starts. */
static double open_part(struct picture_layout *layout, double y, bool first)
{
    if (!first || json_array_size(layout->marks) == 0)
        return jm_snap(y + 6);
    if (layout->draws)
        jm_draw_mark_labels(&layout->canvas, layout->marks, y);
    return jm_snap(y + JM_MARK_LABELS_HEIGHT);
}

static void add_heat_map(struct picture_layout *layout, const json_t *map, bool first)
{
    double heading_y = layout->y + JM_LEGEND_ROW_HEIGHT / 2;
    double key_x = add_heading(layout, map, heading_y);
    double top = open_part(layout, layout->y + JM_LEGEND_ROW_HEIGHT, first);
    if (layout->draws) {
        jm_draw_heat_key(&layout->canvas, map, key_x, heading_y);
        jm_draw_heat_map(&layout->canvas, map, top);
    }
    close_part(layout, top, jm_heat_map_height(map));
}

static void add_chart(struct picture_layout *layout, const json_t *chart, double height, bool first)
{
    double heading_y = layout->y + JM_LEGEND_ROW_HEIGHT / 2;
    double legend_x = add_heading(layout, chart, heading_y);
    int rows = jm_draw_legend(&layout->canvas, chart, legend_x, layout->draws ? heading_y : NAN);
    double top = open_part(layout, layout->y + rows * JM_LEGEND_ROW_HEIGHT + 3, first);
    if (layout->draws)
        jm_draw_lines(&layout->canvas, chart, json_object_get(layout->picture, "times"), top,
                      top + height);
    close_part(layout, top, height);
}

static void add_parts(struct picture_layout *layout)
{
    const json_t *maps = json_object_get(layout->picture, "heat_maps");
    const json_t *charts = json_object_get(layout->picture, "charts");
    size_t i;
    const json_t *part;
    json_array_foreach (maps, i, part)
        add_heat_map(layout, part, i == 0);
    json_array_foreach (charts, i, part) {
        /* Few charts share the room of many, and the first of them matters most. */
        double height = fmin(fmax(420 / (double)json_array_size(charts), 84), 320);
        add_chart(layout, part, jm_snap(i == 0 ? fmax(height, 140) : height),
                  i + json_array_size(maps) == 0);
    }
}

double jm_lay_out(cairo_t *cairo, const FcCharSet *characters, const json_t *picture, bool draws)
{
    static const struct jm_font title_font = {17, JM_TEXT_COLOUR, true};
    static const struct jm_font subtitle_font = {12, JM_MUTED_COLOUR, false};
    struct picture_layout layout = {
        .canvas = {cairo, characters, .duration_s = jm_number_of(picture, "duration_s")},
        .picture = picture,
        .marks = json_object_get(picture, "marks"),
        .draws = draws,
        .y = JM_MARGIN - 4,
    };
    choose_margins(&layout);
    add_text(&layout, &title_font, jm_text_of(picture, "title"), 26);
    add_text(&layout, &subtitle_font, jm_text_of(picture, "subtitle"), 18);
    layout.y += 14;
    add_parts(&layout);
    add_paragraph(&layout, jm_text_of(picture, "note"));
    size_t i;
    const json_t *caution;
    json_array_foreach (json_object_get(picture, "cautions"), i, caution)
        add_paragraph(&layout, json_string_value(caution));
    return ceil(layout.y + JM_MARGIN - 6);
}
