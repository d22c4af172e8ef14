/* The GPUs or nodes that a chart draws, and what their values mean for its lines and its axis. */
#ifndef JM_REPORT_CHARTS_SOURCES_H
#define JM_REPORT_CHARTS_SOURCES_H

#include "analysis/job.h"
#include "base/quantity.h"
#include "report/charts/plan.h"
#include "report/charts/timeline.h"

struct jm_source {
    const struct jm_summary *node; /* it keeps a series */
    int gpu;                       /* an id, or JM_NONE for the job on that node */
    int64_t offset_ms;             /* how long after the job's first node this one started */
    char node_label[80];           /* printable, and empty in a job of one node */
    char label[112];               /* "GPU 0", "n1 GPU 0" or "n1" */
};

struct jm_sources {
    const struct jm_source *items;
    size_t count;
};

/* What the pictures of a job are drawn from. See jm_pictures_open. */
struct jm_pictures {
    const struct jm_job *job;
    const struct jm_plan *plan;
    const char *path;                /* of the input */
    JM_ARRAY(struct jm_source) gpus; /* the job's own */
    JM_ARRAY(struct jm_source) nodes;
    int64_t duration_ms;
};

/* Of values in the chart's unit, without a prefix. */
struct jm_axis {
    char unit[16]; /* with its prefix */
    double factor; /* turns a value into that unit */
    double top;    /* in that unit; the axis starts at 0 */
    double tick;
};

/* Of a source that is a GPU. */
static inline const struct jm_gpu *jm_source_gpu(const struct jm_source *source)
{
    return &source->node->state.gpus.items[source->gpu].info;
}

const struct jm_point *jm_source_track(const struct jm_source *source, enum jm_metric metric);

/* Whether the line has values, and its flags let it be drawn. */
bool jm_sources_draw(struct jm_sources sources, const struct jm_chart_plan *chart,
                     const struct jm_line_plan *line);

/* The highest value over time, and the mean as the report has it. NAN where there is none. */
double jm_sources_max(struct jm_sources sources, enum jm_metric metric);
double jm_sources_mean(struct jm_sources sources, enum jm_metric metric);

/* Their mean and range, a point per column. The caller frees it; NULL when memory ran out. */
struct jm_point *jm_sources_resample(struct jm_sources sources, enum jm_metric metric,
                                     const jm_timeline *timeline);

/* As that, but the range is that of their mean: the mean of their minima, and of their maxima. */
struct jm_point *jm_sources_average(struct jm_sources sources, enum jm_metric metric,
                                    const jm_timeline *timeline);

/* An axis with round ticks that reaches `highest`. */
struct jm_axis jm_axis_for(const struct jm_chart_plan *chart, double highest);

/* A value of the chart, with its unit: "97%", "61.5 GiB". */
struct jm_quantity jm_chart_value_text(const struct jm_chart_plan *chart, double value);

#endif
