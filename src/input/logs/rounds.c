#include "input/logs/rounds.h"

#include <stdlib.h>

#include "input/logs/clock.h"

enum {
    LEAST_PAUSE_MS = 200,
    LONGEST_ROUND_MS = 30000
};

/*
 * A GPU counts for the time since the round before, so to split a round loses time, where to join
 * two only shifts a reading. Times therefore split rounds only where they leave no doubt.
 */
static bool starts_round(const struct jm_log_rounds *rounds, const struct jm_log_place *place,
                         int gpu, bool several_nodes)
{
    const struct jm_log_place *last = &rounds->last;
    if (rounds->count == 0 || place->starts_sample)
        return true;
    if (gpu != JM_NONE && rounds->last_round[gpu] == rounds->count)
        return true;
    int64_t step_ms = several_nodes ? 0 : llabs(jm_log_step_ms(&last->stamp, &place->stamp));
    if (gpu != JM_NONE)
        return step_ms > LONGEST_ROUND_MS + place->stamp.resolution_ms ||
               (step_ms >= LEAST_PAUSE_MS && place->number < last->number && !rounds->descends);
    return place->after_break || rounds->position + 1 >= rounds->grouping.gpus ||
           (rounds->grouping.pause_ms && step_ms >= rounds->grouping.pause_ms);
}

void jm_log_rounds_init(struct jm_log_rounds *rounds, struct jm_log_grouping grouping)
{
    *rounds = (struct jm_log_rounds){.grouping = grouping};
}

bool jm_log_rounds_add(struct jm_log_rounds *rounds, const struct jm_log_place *place, int gpu,
                       bool several_nodes)
{
    bool starts = starts_round(rounds, place, gpu, several_nodes);
    rounds->count += starts;
    rounds->position = starts ? 0 : rounds->position + 1;
    if (!starts)
        rounds->descends = place->number < rounds->last.number;
    rounds->last = *place;
    if (gpu != JM_NONE)
        rounds->last_round[gpu] = rounds->count;
    return starts;
}
