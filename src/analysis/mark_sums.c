#include "analysis/mark_sums.h"

#include <math.h>
#include <stdlib.h>

static const double FILLS_TICK = 0.9;

bool jm_mark_sums_add_tick(struct jm_mark_sums *sums, const struct jm_state *state,
                           const double *use)
{
    double now_s = (double)state->time_ms / 1000;
    double step_s = state->ticks > 1 ? (double)state->step_ms / 1000 : now_s;
    bool added = JM_ARRAY_EXTEND(&sums->marks, state->marks.count);
    for (size_t at = 0; at < JM_USE_COUNT && added && state->header.node_count > 1; at++)
        added = jm_amounts_add(&sums->use[at], now_s - step_s, now_s, use[at]);

    for (size_t i = 0; added && i < state->marks.count; i++) {
        const struct jm_mark_state *mark = &state->marks.items[i];
        struct jm_mark_sum *sum = &sums->marks.items[i];
        if (mark->rise <= 0)
            continue;
        bool is_phase = mark->info.kind == JM_MARK_PHASE;
        double length_s = is_phase ? fmax(step_s, mark->rise) : step_s;
        added = jm_amounts_add(&sum->over_time, now_s - length_s, now_s, mark->rise);
        double share = is_phase ? mark->rise / length_s : 0;
        for (size_t at = 0; at < JM_USE_COUNT; at++)
            sum->use[at] += share * use[at];
        sum->in_shared_ticks_s += share < FILLS_TICK ? mark->rise : 0;
    }
    return added;
}

void jm_mark_sums_free(struct jm_mark_sums *sums)
{
    for (size_t i = 0; i < sums->marks.count; i++)
        free(sums->marks.items[i].over_time.bins.items);
    free(sums->marks.items);
    for (size_t at = 0; at < JM_USE_COUNT; at++)
        free(sums->use[at].bins.items);
}
