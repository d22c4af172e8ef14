#include "analysis/series.h"

#include <stdlib.h>

enum {
    JOB_BUDGET_BYTES = 128 << 20,
    MOST_COLUMNS = 4096, /* half of them, left after a merge, still outnumber a chart's pixels */
    FEWEST_COLUMNS = 16,
    /* A counter moves in steps of up to 10 ms, so a rate over less than this is noise. */
    SHORTEST_RATE_MS = 50
};

struct tracks {
    struct jm_point *of[JM_METRIC_COUNT];
    float carried[JM_METRIC_COUNT]; /* a counter's rise that is in no point yet */
};

struct metric_list {
    enum jm_metric items[JM_METRIC_COUNT];
    size_t count;
};

struct jm_series {
    struct metric_list host_metrics, gpu_metrics;
    size_t budget_bytes;
    size_t limit;    /* of columns. It never rises, so every track has room for that many */
    int64_t cell_ms; /* ticks within one multiple of this share a column */
    JM_ARRAY(struct jm_column) columns;
    JM_ARRAY(struct tracks) entities; /* the host's, then each GPU's by id */
};

struct jm_series *jm_series_open(const struct jm_series_options *options, size_t node_count)
{
    struct jm_series *series = calloc(1, sizeof *series);
    if (!series)
        return NULL;
    series->budget_bytes = JOB_BUDGET_BYTES / JM_MAX(node_count, 1);
    series->limit = MOST_COLUMNS;
    series->cell_ms = 1;
    for (enum jm_metric metric = jm_scopes[JM_SCOPE_GPU].first; metric < JM_METRIC_COUNT;
         metric++) {
        struct metric_list *list =
            metric < JM_GPU_METRICS_END ? &series->gpu_metrics : &series->host_metrics;
        if (options->wanted[metric])
            list->items[list->count++] = metric;
    }
    return series;
}

void jm_series_close(struct jm_series *series)
{
    if (!series)
        return;
    for (size_t i = 0; i < series->entities.count; i++)
        for (size_t metric = 0; metric < JM_METRIC_COUNT; metric++)
            free(series->entities.items[i].of[metric]);
    free(series->entities.items);
    free(series->columns.items);
    free(series);
}

static inline void merge_point(struct jm_point *into, struct jm_point point)
{
    if (point.weight_ms <= 0)
        return;
    if (into->weight_ms <= 0) {
        *into = point;
        return;
    }
    into->min = JM_MIN(into->min, point.min);
    into->max = JM_MAX(into->max, point.max);
    into->weight_ms += point.weight_ms;
    into->mean += (point.mean - into->mean) * (point.weight_ms / into->weight_ms);
}

static bool share_a_cell(const struct jm_series *series, int64_t a_ms, int64_t b_ms)
{
    return a_ms / series->cell_ms == b_ms / series->cell_ms;
}

/* Whether column `at` merges into the one before it. */
static bool joins(const struct jm_series *series, size_t at)
{
    const struct jm_column *columns = series->columns.items;
    return at > 0 && share_a_cell(series, columns[at - 1].last_ms, columns[at].last_ms);
}

static void coarsen_track(const struct jm_series *series, struct jm_point *track)
{
    size_t kept = 0;
    for (size_t i = 0; i < series->columns.count; i++) {
        struct jm_point point = track[i];
        track[i] = (struct jm_point){0};
        kept += !joins(series, i);
        merge_point(&track[kept - 1], point);
    }
}

static void coarsen(struct jm_series *series)
{
    series->cell_ms *= 2;
    for (size_t i = 0; i < series->entities.count; i++)
        for (size_t metric = 0; metric < JM_METRIC_COUNT; metric++)
            if (series->entities.items[i].of[metric])
                coarsen_track(series, series->entities.items[i].of[metric]);
    struct jm_column *columns = series->columns.items;
    size_t kept = 0;
    for (size_t i = 0; i < series->columns.count; i++) {
        if (joins(series, i))
            columns[kept - 1].last_ms = columns[i].last_ms;
        else
            columns[kept++] = columns[i];
    }
    series->columns.count = kept;
}

static void make_room(struct jm_series *series, size_t gpu_count)
{
    size_t tracks = series->host_metrics.count + gpu_count * series->gpu_metrics.count;
    size_t affordable = series->budget_bytes / (JM_MAX(tracks, 1) * sizeof(struct jm_point));
    series->limit = JM_MIN(series->limit, JM_MAX(affordable, FEWEST_COLUMNS));
    while (series->columns.count >= series->limit)
        coarsen(series);
}

static bool place_tick(struct jm_series *series, int64_t time_ms, int64_t weight_ms)
{
    size_t count = series->columns.count;
    if (count && share_a_cell(series, series->columns.items[count - 1].last_ms, time_ms)) {
        series->columns.items[count - 1].last_ms = time_ms;
        return true;
    }
    struct jm_column *column = JM_ARRAY_PUSH(&series->columns);
    if (column)
        *column = (struct jm_column){time_ms - weight_ms, time_ms, time_ms};
    return column != NULL;
}

static inline bool add_value(const struct jm_series *series, struct tracks *tracks,
                             enum jm_metric metric, float value, float weight_ms)
{
    if (!tracks->of[metric])
        tracks->of[metric] = calloc(series->limit, sizeof(struct jm_point));
    if (!tracks->of[metric])
        return false;
    merge_point(&tracks->of[metric][series->columns.count - 1],
                (struct jm_point){value, value, value, weight_ms});
    return true;
}

/* Into the latest column or the one before. False when neither has a value. */
static bool add_to_last_rate(const struct jm_series *series, struct jm_point *track, float rise)
{
    size_t at = series->columns.count - 1;
    if (track && at > 0 && track[at].weight_ms <= 0)
        at--;
    if (!track || track[at].weight_ms <= 0)
        return false;
    struct jm_point *point = &track[at];
    float mean = point->mean + rise * 1000 / point->weight_ms;
    *point = (struct jm_point){point->min == point->max ? mean : point->min,
                               JM_MAX(point->max, mean), mean, point->weight_ms};
    return true;
}

/* A rise over too short a time, as a job's first and last can be, counts toward its neighbour. */
static bool add_rise(const struct jm_series *series, struct tracks *tracks, enum jm_metric metric,
                     const struct jm_reading *reading, float weight_ms)
{
    if (!jm_present(reading->rise))
        return true;
    float rise = tracks->carried[metric] +
                 (float)((double)reading->rise.raw * jm_metrics[metric].unit->scale);
    tracks->carried[metric] = 0;
    if (reading->rise_ms >= SHORTEST_RATE_MS)
        return add_value(series, tracks, metric, rise * 1000 / (float)reading->rise_ms, weight_ms);
    if (!add_to_last_rate(series, tracks->of[metric], rise))
        tracks->carried[metric] = rise;
    return true;
}

static bool add_readings(const struct jm_series *series, struct tracks *tracks,
                         const struct metric_list *metrics, const struct jm_reading *readings,
                         float weight_ms)
{
    bool added = true;
    for (size_t i = 0; i < metrics->count; i++) {
        enum jm_metric metric = metrics->items[i];
        const struct jm_reading *reading = &readings[metric];
        if (!jm_present(reading->value))
            continue;
        if (jm_metrics[metric].kind == JM_COUNTER)
            added &= add_rise(series, tracks, metric, reading, weight_ms);
        else
            added &= add_value(series, tracks, metric,
                               (float)((double)reading->value.raw * jm_metrics[metric].unit->scale),
                               weight_ms);
    }
    return added;
}

bool jm_series_add_tick(struct jm_series *series, const struct jm_state *state, double weight_ms)
{
    make_room(series, state->gpus.count);
    if (!JM_ARRAY_EXTEND(&series->entities, state->gpus.count + 1) ||
        !place_tick(series, state->time_ms, (int64_t)weight_ms))
        return false;
    struct tracks *entities = series->entities.items;
    bool added =
        add_readings(series, entities, &series->host_metrics, state->readings, (float)weight_ms);
    for (size_t id = 0; added && id < state->gpus.count; id++)
        added = add_readings(series, &entities[id + 1], &series->gpu_metrics,
                             state->gpus.items[id].readings, (float)weight_ms);
    return added;
}

const struct jm_column *jm_series_columns(const struct jm_series *series, size_t *count)
{
    *count = series->columns.count;
    return series->columns.items;
}

const struct jm_point *jm_series_track(const struct jm_series *series, int gpu,
                                       enum jm_metric metric)
{
    size_t at = gpu == JM_NONE ? 0 : (size_t)gpu + 1;
    return at < series->entities.count ? series->entities.items[at].of[metric] : NULL;
}

void jm_series_resample(const struct jm_series *series, const struct jm_point *track,
                        int64_t offset_ms, const struct jm_column *targets, size_t count,
                        struct jm_point *points)
{
    size_t from = 0;
    size_t to = 0;
    while (from < series->columns.count && to < count) {
        int64_t start_ms = series->columns.items[from].start_ms + offset_ms;
        int64_t last_ms = series->columns.items[from].last_ms + offset_ms;
        int64_t overlap_ms =
            JM_MIN(last_ms, targets[to].last_ms) - JM_MAX(start_ms, targets[to].start_ms);
        if (overlap_ms > 0) {
            struct jm_point part = track[from];
            part.weight_ms *= (float)overlap_ms / (float)(last_ms - start_ms);
            merge_point(&points[to], part);
        }
        if (last_ms <= targets[to].last_ms)
            from++;
        else
            to++;
    }
}
