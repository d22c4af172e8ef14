/* Which charts there are, and which metrics each one draws. */
#ifndef JM_REPORT_CHARTS_PLAN_H
#define JM_REPORT_CHARTS_PLAN_H

#include "analysis/summary.h"
#include "base/error.h"

enum {
    JM_MAX_CHARTS = 16,
    JM_MAX_LINES = 6 /* of a chart; more colours than that cannot be told apart */
};

enum jm_line_flag {
    JM_LINE_SPARE = 1,      /* drawn only where the line before it has no values */
    JM_LINE_IF_USED = 2,    /* left out where it is 0 throughout */
    JM_LINE_REFERENCE = 4,  /* a bound on the others: dashed, and never drawn alone */
    JM_LINE_PEAK = 8,       /* the legend gives its maximum, not its mean */
    JM_LINE_IF_HIGHER = 16, /* left out unless it rises above the first line that is drawn */
    JM_LINE_HEAT_MAP = 32,  /* worth a map of all GPUs or nodes */
    JM_LINE_OF_LINK = 64    /* its label follows the vendor's name for its link */
};

struct jm_line_plan {
    const char *label; /* NULL after the last line */
    enum jm_metric metric;
    unsigned flags;
};

enum jm_chart_limit {
    JM_LIMIT_NONE,
    JM_LIMIT_GPU_MEMORY,
    JM_LIMIT_CPUS,
    JM_LIMIT_MEMORY
};

struct jm_chart_plan {
    const char *title;
    const char *unit; /* "B" and "B/s" get a binary prefix that suits the values */
    struct jm_line_plan lines[JM_MAX_LINES + 1];
    enum jm_chart_limit limit;
    bool detail; /* left out of the overview */
};

struct jm_plan {
    struct jm_chart_plan charts[JM_MAX_CHARTS];
    size_t count;
    bool with_marks; /* the overview also has phases and throughput */
};

void jm_plan_default(struct jm_plan *plan);

/* From names of the catalogue with commas between. Those of one scope and unit share a chart. */
int jm_plan_metrics(struct jm_plan *plan, const char *names, struct jm_error *error);

/* Has the summary keep what these charts need. `node_count` is as for jm_summary_keep_series. */
void jm_plan_prepare(const struct jm_plan *plan, struct jm_summary *summary, size_t node_count);

static inline bool jm_chart_is_of_gpus(const struct jm_chart_plan *chart)
{
    return jm_metric_scope(chart->lines[0].metric) == JM_SCOPE_GPU;
}

#define JM_FOR_EACH_LINE(line, chart)                                                              \
    for (const struct jm_line_plan *(line) = (chart)->lines; (line)->label; (line)++)

#endif
