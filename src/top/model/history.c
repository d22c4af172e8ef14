#include "top/model/history.h"

#include <math.h>

#include "base/array.h"

static void merge(struct jm_history_point *into, const struct jm_history_point *next)
{
    double old_ms = (double)(into->end_ms - into->start_ms);
    double new_ms = (double)(next->end_ms - next->start_ms);
    float share = (float)(new_ms / JM_MAX(old_ms + new_ms, 1));
    for (size_t i = 0; i < JM_HISTORY_FIGURES; i++) {
        if (isnan(into->values[i]))
            into->values[i] = next->values[i];
        else if (!isnan(next->values[i]))
            into->values[i] += (next->values[i] - into->values[i]) * share;
    }
    into->end_ms = next->end_ms;
}

static void add_to_whole(struct jm_history *history, const struct jm_history_point *point)
{
    size_t count = history->whole_count;
    int64_t bucket_ms = history->bucket_ms;
    if (count && history->whole[count - 1].end_ms / bucket_ms == point->end_ms / bucket_ms)
        merge(&history->whole[count - 1], point);
    else
        history->whole[history->whole_count++] = *point;
}

static void coarsen(struct jm_history *history)
{
    size_t count = history->whole_count;
    history->bucket_ms += (history->bucket_ms + 3) / 4;
    history->whole_count = 0;
    for (size_t i = 0; i < count; i++)
        add_to_whole(history, &history->whole[i]);
}

void jm_history_add(struct jm_history *history, const struct jm_history_point *point)
{
    history->recent[history->added++ % JM_HISTORY_POINTS] = *point;
    history->bucket_ms = JM_MAX(history->bucket_ms, 1);
    while (history->whole_count == JM_HISTORY_POINTS)
        coarsen(history);
    add_to_whole(history, point);
}

struct point_range {
    const struct jm_history_point *points;
    size_t first, end; /* both count on around the ring */
};

/* Drops the points that end before the column from the range, as later columns need none of them.
 */
static double mean_between(struct point_range *range, size_t figure, double from_ms, double to_ms)
{
    double sum = 0;
    double covered_ms = 0;
    double shortest_ms = to_ms - from_ms;
    for (size_t i = range->first; i < range->end; i++) {
        const struct jm_history_point *point = &range->points[i % JM_HISTORY_POINTS];
        if ((double)point->start_ms >= to_ms)
            break;
        double overlap_ms =
            JM_MIN((double)point->end_ms, to_ms) - JM_MAX((double)point->start_ms, from_ms);
        if ((double)point->end_ms <= from_ms) {
            range->first = i + 1;
        } else if (!isnan(point->values[figure])) {
            sum += point->values[figure] * overlap_ms;
            covered_ms += overlap_ms;
            shortest_ms = JM_MIN(shortest_ms, (double)(point->end_ms - point->start_ms));
        }
    }
    /* Ticks jitter, and the sliver of a neighbour must not fill a gap. */
    return covered_ms > shortest_ms / 4 ? sum / covered_ms : NAN;
}

void jm_history_read(const struct jm_history *history, size_t figure,
                     const struct jm_history_window *window, double *means)
{
    struct point_range range = {history->whole, 0, history->whole_count};
    if (!window->whole)
        range = (struct point_range){
            history->recent, history->added - JM_MIN(history->added, (size_t)JM_HISTORY_POINTS),
            history->added};
    double column_ms = (double)(window->end_ms - window->start_ms) / (double)window->columns;
    for (size_t i = 0; i < window->columns; i++) {
        double from_ms = (double)window->start_ms + (double)i * column_ms;
        means[i] = mean_between(&range, figure, from_ms, from_ms + column_ms);
    }
}
