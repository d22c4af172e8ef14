#include "report/charts/sources.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "report/charts/packing.h"
#include "report/wording.h"

const struct jm_point *jm_source_track(const struct jm_source *source, enum jm_metric metric)
{
    return jm_series_track(source->node->series, source->gpu, metric);
}

double jm_sources_max(struct jm_sources sources, enum jm_metric metric)
{
    float max = -1;
    for (size_t i = 0; i < sources.count; i++) {
        size_t count;
        const struct jm_point *track = jm_source_track(&sources.items[i], metric);
        jm_series_columns(sources.items[i].node->series, &count);
        for (size_t at = 0; track && at < count; at++)
            max = JM_MAX(max, track[at].max);
    }
    return max < 0 ? NAN : max;
}

double jm_sources_mean(struct jm_sources sources, enum jm_metric metric)
{
    double sum = 0;
    double weight_ms = 0;
    for (size_t i = 0; i < sources.count; i++) {
        const struct jm_source *source = &sources.items[i];
        const struct jm_stat *stats = source->gpu == JM_NONE
                                          ? source->node->stats
                                          : source->node->gpus.items[source->gpu].stats;
        if (stats[metric].weight_ms > 0) {
            sum += jm_stats_mean(stats, metric) * stats[metric].weight_ms;
            weight_ms += stats[metric].weight_ms;
        }
    }
    return weight_ms > 0 ? sum / weight_ms : NAN;
}

bool jm_sources_draw(struct jm_sources sources, const struct jm_chart_plan *chart,
                     const struct jm_line_plan *line)
{
    if (line->flags & JM_LINE_SPARE && !isnan(jm_sources_max(sources, line[-1].metric)))
        return false;
    double max = jm_sources_max(sources, line->metric);
    for (const struct jm_line_plan *earlier = chart->lines;
         line->flags & JM_LINE_IF_HIGHER && earlier < line; earlier++) {
        double other = jm_sources_max(sources, earlier->metric);
        if (!isnan(other))
            return max > 1.02 * other;
    }
    return line->flags & JM_LINE_IF_USED ? max > 0 : max >= 0;
}

struct jm_point *jm_sources_resample(struct jm_sources sources, enum jm_metric metric,
                                     const jm_timeline *timeline)
{
    struct jm_point *points = calloc(timeline->count + 1, sizeof *points);
    for (size_t i = 0; points && i < sources.count; i++) {
        const struct jm_source *source = &sources.items[i];
        const struct jm_point *track = jm_source_track(source, metric);
        if (track)
            jm_series_resample(source->node->series, track, source->offset_ms, timeline->items,
                               timeline->count, points);
    }
    return points;
}

static void average_into(struct jm_point *average, struct jm_point point)
{
    if (point.weight_ms <= 0)
        return;
    average->weight_ms += point.weight_ms;
    float share = point.weight_ms / average->weight_ms;
    average->min += (point.min - average->min) * share;
    average->max += (point.max - average->max) * share;
    average->mean += (point.mean - average->mean) * share;
}

struct jm_point *jm_sources_average(struct jm_sources sources, enum jm_metric metric,
                                    const jm_timeline *timeline)
{
    struct jm_point *averages = calloc(timeline->count + 1, sizeof *averages);
    for (size_t i = 0; averages && i < sources.count; i++) {
        struct jm_point *points =
            jm_sources_resample((struct jm_sources){&sources.items[i], 1}, metric, timeline);
        if (!points) {
            free(averages);
            return NULL;
        }
        for (size_t at = 0; at < timeline->count; at++)
            average_into(&averages[at], points[at]);
        free(points);
    }
    return averages;
}

static bool is_percent(const struct jm_chart_plan *chart)
{
    return strcmp(chart->unit, "%") == 0;
}

/* Picks the unit, with its prefix, in which to give values as large as `value`. */
static struct jm_axis unit_for(const struct jm_chart_plan *chart, double value)
{
    static const char *const prefixes[] = {"", "Ki", "Mi", "Gi", "Ti"};
    /* Seconds of a state per second are a share. */
    bool is_share = is_percent(chart) && jm_metrics[chart->lines[0].metric].kind == JM_COUNTER;
    struct jm_axis axis = {.factor = is_share ? 100 : 1};
    size_t prefix = 0;
    while (*chart->unit == 'B' && value * axis.factor >= 1024 &&
           prefix + 1 < JM_COUNT_OF(prefixes)) {
        axis.factor /= 1024;
        prefix++;
    }
    jm_text_format(axis.unit, sizeof axis.unit, "%s%s", prefixes[prefix], chart->unit);
    return axis;
}

struct jm_axis jm_axis_for(const struct jm_chart_plan *chart, double highest)
{
    struct jm_axis axis = unit_for(chart, highest);
    double shown = highest * axis.factor;
    if (is_percent(chart)) {
        axis.top = 100;
        axis.tick = 25;
        return axis;
    }
    if (!(shown > 0))
        shown = 1;
    axis.tick = jm_round_step(shown / 5);
    /* A line a hair above a tick, as that of one busy core is, needs no whole tick more. */
    axis.top = JM_MAX(axis.tick * ceil(shown / axis.tick - 0.25), shown);
    return axis;
}

struct jm_quantity jm_chart_value_text(const struct jm_chart_plan *chart, double value)
{
    struct jm_axis axis = unit_for(chart, value);
    double shown = value * axis.factor;
    if (is_percent(chart))
        return jm_percent_text(shown);
    int decimals = (shown < 99.95) + (shown < 9.995);
    if (fabs(shown - round(shown)) < 0.5 * pow(10, -decimals) && (shown == 0 || shown > 0.5))
        decimals = 0;
    struct jm_quantity quantity;
    jm_text_format(quantity.text, sizeof quantity.text, "%.*f%s%s", decimals, shown,
                   *axis.unit ? " " : "", axis.unit);
    return quantity;
}
