#include "top/model/graph.h"

#include <math.h>

enum {
    LEAST_TICKS_SHOWN = 60
};

const struct jm_graph_info jm_top_figures[JM_TOP_GRAPHED] = {
    [JM_TOP_UTIL] = {"Utilisation", "UTIL", JM_TOP_FIGURES},
    [JM_TOP_SM] = {"SM activity", "SM", JM_TOP_FIGURES},
    [JM_TOP_TENSOR] = {"Tensor cores", "TENSOR", JM_TOP_FIGURES},
    [JM_TOP_DRAM] = {"DRAM traffic", "DRAM", JM_TOP_FIGURES},
    [JM_TOP_GPU_MEMORY] = {"GPU memory", "MEMORY", JM_TOP_GPU_MEMORY_LIMIT},
    [JM_TOP_POWER] = {"Power", "POWER", JM_TOP_POWER_LIMIT},
    [JM_TOP_CPU] = {"CPU", "CPU", JM_TOP_CPU_LIMIT},
    [JM_TOP_MEMORY] = {"Memory", "MEMORY", JM_TOP_MEMORY_LIMIT},
};

struct mean {
    double sum;
    size_t count;
};

struct means {
    struct mean columns[JM_GRAPH_MAX_COLUMNS];
    struct mean latest, limit;
};

static void add(struct mean *mean, double number)
{
    mean->sum += isnan(number) ? 0 : number;
    mean->count += isnan(number) ? 0U : 1U;
}

static double value_of(struct mean mean)
{
    return mean.count ? mean.sum / (double)mean.count : NAN;
}

/* A young run has fewer ticks, and shows them in more detail. */
static int64_t ticks_per_column(const struct jm_frame *frame, size_t columns)
{
    int64_t ticks = (frame->position_ms - frame->first_ms) / frame->nodes.items[0].step_ms + 1;
    return (JM_MIN(ticks, LEAST_TICKS_SHOWN) - 1) / (int64_t)columns + 1;
}

int64_t jm_graph_span_ms(const struct jm_frame *frame, const struct jm_graph_query *query)
{
    int64_t step_ms = frame->nodes.items[0].step_ms;
    if (query->whole_run)
        return JM_MAX(frame->position_ms - frame->first_ms, step_ms);
    return (int64_t)query->columns * ticks_per_column(frame, query->columns) * step_ms;
}

static struct jm_history_window window_of(const struct jm_frame *frame,
                                          const struct jm_frame_node *node,
                                          const struct jm_graph_query *query)
{
    int64_t span_ms = jm_graph_span_ms(frame, query);
    int64_t column_ms = span_ms / (int64_t)query->columns;
    int64_t end_ms = node->time_ms;
    if (jm_frame_node_is_stale(node, node->age_ms) || node->age_ms < 0)
        end_ms += node->age_ms;
    /* A column keeps the same ticks as it moves left, or the picture would shimmer. */
    if (!query->whole_run && ticks_per_column(frame, query->columns) > 1)
        end_ms = (end_ms - node->step_ms / 2 + column_ms) / column_ms * column_ms;
    return (struct jm_history_window){end_ms - span_ms, end_ms, query->columns, query->whole_run};
}

static void add_history(struct means *means, const struct jm_history *history,
                        enum jm_top_figure figure, struct jm_history_window window)
{
    double columns[JM_GRAPH_MAX_COLUMNS];
    jm_history_read(history, figure % JM_HISTORY_FIGURES, &window, columns);
    for (size_t i = 0; i < window.columns; i++)
        add(&means->columns[i], columns[i]);
}

static void add_figures(struct means *means, const double *figures, enum jm_top_figure figure,
                        bool stale)
{
    enum jm_top_figure limit = jm_top_figures[figure].limit;
    add(&means->latest, stale ? NAN : figures[figure]);
    if (!isnan(figures[figure]))
        add(&means->limit, limit == JM_TOP_FIGURES ? 100 : figures[limit]);
}

static void gather(const struct jm_frame *frame, const struct jm_graph_query *query,
                   struct means *means)
{
    enum jm_top_figure figure = query->figure;
    for (size_t i = 0; figure >= JM_TOP_CPU && i < frame->nodes.count; i++) {
        const struct jm_frame_node *node = &frame->nodes.items[i];
        if (query->node && query->node != node)
            continue;
        add_history(means, &node->history, figure, window_of(frame, node, query));
        add_figures(means, node->figures, figure, jm_frame_node_is_stale(node, node->age_ms));
    }
    for (size_t i = 0; figure < JM_TOP_CPU && i < frame->gpus.count; i++) {
        const struct jm_frame_gpu *gpu = &frame->gpus.items[i];
        if ((query->node && query->node != gpu->node) || (query->gpu && query->gpu != gpu))
            continue;
        add_history(means, &gpu->history, figure, window_of(frame, gpu->node, query));
        add_figures(means, gpu->figures, figure,
                    gpu->stale || jm_frame_node_is_stale(gpu->node, gpu->node->age_ms));
    }
}

static double top_of_scale(enum jm_top_figure figure, double peak, double limit)
{
    if (jm_top_figures[figure].limit == JM_TOP_FIGURES)
        return 100;
    if (figure < JM_TOP_CPU && limit > 0)
        return limit;
    /* A job on a corner of a large host would be a flat line against the host's size. */
    double ample = figure == JM_TOP_POWER ? ceil(fmax(peak, 1) / 50) * 50
                                          : exp2(ceil(log2(fmax(peak * 1.25, 1))));
    return limit > 0 && limit <= 2 * ample ? limit : ample;
}

void jm_graph_read(const struct jm_frame *frame, const struct jm_graph_query *query,
                   struct jm_graph *graph)
{
    struct means means = {0};
    gather(frame, query, &means);
    graph->peak = NAN;
    for (size_t i = 0; i < query->columns; i++) {
        graph->columns[i] = value_of(means.columns[i]);
        graph->peak = fmax(graph->peak, graph->columns[i]);
    }
    graph->latest = value_of(means.latest);
    graph->top = top_of_scale(query->figure, graph->peak, value_of(means.limit));
}

bool jm_graph_exists(const struct jm_frame *frame, struct jm_graph_query query)
{
    struct jm_graph graph;
    query.whole_run = true;
    query.columns = 1;
    jm_graph_read(frame, &query, &graph);
    return !isnan(graph.peak) || !isnan(graph.latest);
}

enum jm_top_figure jm_graph_next(const struct jm_frame *frame, enum jm_top_figure from)
{
    enum jm_top_figure first = frame->gpus.count ? JM_TOP_UTIL : JM_TOP_CPU;
    enum jm_top_figure end = frame->gpus.count ? JM_TOP_CPU : JM_TOP_GRAPHED;
    for (size_t i = 0; i < JM_TOP_GRAPHED; i++) {
        enum jm_top_figure figure = (from + i) % JM_TOP_GRAPHED;
        if (figure >= first && figure < end &&
            jm_graph_exists(frame, (struct jm_graph_query){.figure = figure}))
            return figure;
    }
    return first;
}
