#include "top/tui/draw_charts.h"

#include <math.h>
#include <string.h>

#include "analysis/job.h"
#include "base/text.h"
#include "top/tui/pen.h"
#include "top/view/trace.h"

enum {
    NARROWEST = 26, /* columns of a chart, its axis and the gap after it included */
    AXIS_WIDTH = 5,
    LOWEST = 3, /* lines of a chart, its title included */
    AIRY = 5,   /* from this height on, a blank line parts two bands */
    HIGHEST = 9,
    MOST_ACROSS = 4
};

struct charts {
    struct jm_trace_query queries[JM_TOP_TRACES];
    int count, across;
};

static int bands_of(int count, int across)
{
    return (count + across - 1) / across;
}

static struct charts find_charts(const struct jm_scene *scene)
{
    struct charts charts = {0};
    for (enum jm_top_figure figure = 0; figure < JM_TOP_TRACES; figure++) {
        struct jm_trace_query query = {figure, scene->gpu ? scene->gpu->node : scene->node,
                                       scene->gpu, scene->view->whole_run, 0};
        if (jm_trace_exists(scene->frame, query))
            charts.queries[charts.count++] = query;
    }
    charts.across = JM_MAX(JM_MIN((jm_pen_at(0).end + 1) / NARROWEST, MOST_ACROSS), 1);
    return charts;
}

int jm_charts_lines(const struct jm_scene *scene)
{
    struct charts charts = find_charts(scene);
    return charts.count ? 1 + bands_of(charts.count, charts.across) * HIGHEST : 0;
}

/* "100%", "700", "80G": the title gives the unit in full. */
static struct jm_quantity label_of_top(enum jm_top_figure figure, double top)
{
    struct jm_quantity label;
    const char *unit = jm_traces[figure].limit == JM_TOP_FIGURES ? "%" : "";
    if (figure == JM_TOP_GPU_MEMORY || figure == JM_TOP_MEMORY)
        for (unit = "BKMGTP"; top >= 999.5 && unit[1]; unit++)
            top /= 1024;
    jm_text_format(label.text, sizeof label.text, top < 9.95 ? "%.2g%.1s" : "%.0f%.1s", top, unit);
    return label;
}

static void draw_band(struct jm_pen pen, const struct jm_trace *trace, size_t columns, int height,
                      int level, enum jm_ink ink)
{
    char text[JM_LINE_BYTES];
    char *end = text;
    for (size_t i = 0; i < columns; i++) {
        double share = trace->columns[i] / trace->top;
        /* Zero keeps a thin line, so that it differs from a gap. */
        int eighths = isnan(share) ? 0 : JM_MAX((int)lround(fmin(share, 1) * height * 8), 1);
        end = stpcpy(end, jm_glyphs_block(eighths - level * 8));
    }
    jm_pen_write(&pen, ink, text);
}

static void draw_chart(const struct jm_scene *scene, const struct jm_trace_query *query,
                       struct jm_pen corner, int lines)
{
    struct jm_trace trace;
    jm_trace_read(scene->frame, query, &trace);
    bool stale = scene->total.host_stale || isnan(trace.latest);
    struct jm_pen pen = {corner.y, corner.x + AXIS_WIDTH, corner.end};
    jm_pen_format(&pen, JM_INK_PLAIN, "%s ", jm_traces[query->figure].title);
    jm_pen_write(&pen, stale ? JM_INK_QUIET : JM_INK_STRONG,
                 jm_top_figure_text(query->figure, stale ? NAN : trace.latest).text);
    int height = lines - 1;
    for (int level = 0; level < height; level++) {
        struct jm_quantity label = {"0"};
        if (level > 0)
            label = level + 1 == height ? label_of_top(query->figure, trace.top)
                                        : (struct jm_quantity){""};
        pen = (struct jm_pen){corner.y + height - level, corner.x, corner.end};
        jm_pen_format(&pen, JM_INK_QUIET, "%*.*s%s", AXIS_WIDTH - 1, AXIS_WIDTH - 1, label.text,
                      *label.text ? "┤" : "│");
        draw_band(pen, &trace, query->columns, height, level,
                  stale ? JM_INK_QUIET : (enum jm_ink)(JM_INK_TRACE + query->figure));
    }
}

static void draw_rule(const struct jm_scene *scene, const struct jm_trace_query *query, int y)
{
    struct jm_pen pen = jm_pen_at(y);
    jm_pen_write(&pen, JM_INK_QUIET, "── ");
    if (query->node && scene->nodes.count > 1)
        jm_pen_format(&pen, JM_INK_STRONG, "%s, ", query->node->name);
    if (scene->gpu || scene->gpus.count == 1)
        jm_pen_format(
            &pen, JM_INK_STRONG, "GPU %s, ",
            jm_gpu_label(&(scene->gpu ? scene->gpu : scene->gpus.items[0].gpu)->info).text);
    else if (scene->gpus.count > 1)
        jm_pen_write(&pen, JM_INK_STRONG, "mean per GPU, ");
    if (!query->node && scene->nodes.count > 1)
        jm_pen_write(&pen, JM_INK_STRONG, "host figures per node, ");
    jm_pen_format(&pen, JM_INK_STRONG, "%s %s ", query->whole_run ? "all" : "last",
                  jm_top_time_text(jm_trace_span_ms(scene->frame, query)).text);
    jm_pen_fill(&pen, JM_INK_QUIET, "─", pen.end);
}

void jm_draw_charts(const struct jm_scene *scene, int y, int lines)
{
    struct charts charts = find_charts(scene);
    /* Beyond the second band, taller charts are worth more than further ones. */
    int room = JM_MAX(JM_MIN((lines - 1) / LOWEST, 2), (lines - 1) / AIRY);
    int bands = JM_MIN(bands_of(charts.count, charts.across), room);
    if (bands == 0)
        return;
    int count = JM_MIN(charts.count, bands * charts.across);
    int across = bands_of(count, bands);
    int width = (jm_pen_at(0).end + 1) / across;
    int gap = lines / bands >= AIRY;
    int pitch = (lines - 1 + gap) / bands;
    if (width <= AXIS_WIDTH + 1)
        return;
    for (int i = 0; i < count; i++) {
        int x = i % across * width;
        charts.queries[i].columns = (size_t)JM_MIN(width - AXIS_WIDTH - 1, JM_TRACE_MAX_COLUMNS);
        draw_chart(scene, &charts.queries[i],
                   (struct jm_pen){y + 1 + i / across * pitch, x, x + width - 1}, pitch - gap);
    }
    draw_rule(scene, &charts.queries[0], y);
}
