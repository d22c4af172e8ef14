#include <math.h>
#include <stdlib.h>

#include "report/charts/chart.h"
#include "report/charts/packing.h"

enum {
    MOST_OUTLIERS = 8
};

/* How far from the median a row's mean must be to stand out, as a share of the scale. */
#define OUTLIER_DISTANCE 0.2

struct mapping {
    const struct jm_chart_plan *chart;
    enum jm_metric metric;
    const jm_timeline *timeline;
    struct jm_axis axis;
    double step;
    double median, outlier_distance;
};

static int compare_doubles(const void *left, const void *right)
{
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

static double mean_of(const struct jm_source *source, enum jm_metric metric)
{
    return jm_sources_mean((struct jm_sources){source, 1}, metric);
}

/* `means` are those of the rows, and are used up. */
static void judge_outliers(struct mapping *mapping, double *means, size_t count)
{
    qsort(means, count, sizeof *means, compare_doubles);
    mapping->median = means[count / 2];
    for (size_t i = 0; i < count; i++)
        means[i] = fabs(means[i] - mapping->median);
    qsort(means, count, sizeof *means, compare_doubles);
    mapping->outlier_distance = OUTLIER_DISTANCE * mapping->axis.top / mapping->axis.factor;
    if (count > MOST_OUTLIERS)
        mapping->outlier_distance =
            fmax(mapping->outlier_distance, means[count - MOST_OUTLIERS - 1]);
}

static json_t *describe_row(const struct mapping *mapping, const struct jm_source *source)
{
    size_t count = mapping->timeline->count;
    struct jm_point *points =
        jm_sources_resample((struct jm_sources){source, 1}, mapping->metric, mapping->timeline);
    char *cells = malloc(count * JM_PACKED_BYTES + 1);
    json_t *row = NULL;
    if (points && cells) {
        for (size_t i = 0; i < count; i++)
            jm_pack(cells, i, points[i].weight_ms > 0 ? points[i].mean * mapping->axis.factor : NAN,
                    mapping->step);
        double mean = mean_of(source, mapping->metric);
        row = json_pack("{ss ss ss sb ss%}", "label", source->label, "node", source->node_label,
                        "figure", jm_chart_value_text(mapping->chart, mean).text, "outlier",
                        fabs(mean - mapping->median) > mapping->outlier_distance, "cells", cells,
                        count * JM_PACKED_BYTES);
    }
    free(points);
    free(cells);
    return row;
}

static json_t *describe_rows(const struct mapping *mapping, struct jm_sources sources)
{
    json_t *rows = json_array();
    for (size_t i = 0; i < sources.count; i++) {
        if (jm_source_track(&sources.items[i], mapping->metric) &&
            json_array_append_new(rows, describe_row(mapping, &sources.items[i])) != 0) {
            json_decref(rows);
            return NULL;
        }
    }
    return rows;
}

/* Pale where little happens, so that one idle row shines out of many busy ones. */
static json_t *describe_ramp(void)
{
    return json_pack("[sssss]", "#fff3b8", "#a9dca4", "#45b2b8", "#2670ae", "#1b3679");
}

bool jm_heat_map_add(json_t *maps, const struct jm_chart_plan *chart,
                     const struct jm_line_plan *line, struct jm_sources sources,
                     const jm_timeline *timeline)
{
    double *means = calloc(sources.count + 1, sizeof *means);
    if (!means)
        return false;
    size_t count = 0;
    for (size_t i = 0; i < sources.count; i++)
        if (jm_source_track(&sources.items[i], line->metric))
            means[count++] = mean_of(&sources.items[i], line->metric);
    bool added = true;
    if (count > 1 && timeline->count > 0) {
        struct mapping mapping = {.chart = chart, .metric = line->metric, .timeline = timeline};
        mapping.axis = jm_axis_for(chart, jm_sources_max(sources, line->metric));
        mapping.step = jm_packing_step(mapping.axis.top);
        judge_outliers(&mapping, means, count);
        json_t *map = json_pack("{ss ss ss sf sf so so}", "title", line->label, "remark",
                                jm_chart_is_of_gpus(chart) ? "by GPU" : "by node", "unit",
                                mapping.axis.unit, "top", mapping.axis.top, "step", mapping.step,
                                "ramp", describe_ramp(), "rows", describe_rows(&mapping, sources));
        added = json_array_append_new(maps, map) == 0;
    }
    free(means);
    return added;
}
