#include "analysis/findings/pauses.h"

#include <math.h>

static const double LEAST_PAUSE_S = 1.5, LARGE_WRITE_BYTES = 16.0 * 1024 * 1024;
static const double REGULAR_SPREAD = 1.5;

enum {
    LEAST_PAUSE_TICKS = 2,
    LEAST_REGULAR_PAUSES = 3
};

static void count_pause(struct jm_pause_tally *tally, const struct jm_pauses *pauses,
                        double start_s)
{
    double gap_s = start_s - tally->last_start_s;
    if (tally->count == 0) {
        tally->first_start_s = start_s;
    } else {
        tally->shortest_gap_s = tally->count == 1 ? gap_s : fmin(tally->shortest_gap_s, gap_s);
        tally->longest_gap_s = fmax(tally->longest_gap_s, gap_s);
    }
    tally->count++;
    tally->seconds += pauses->open_s;
    tally->written_bytes += pauses->open_bytes;
    tally->last_start_s = start_s;
}

/* How much of the ticks before and after a pause was part of it, by how far their load fell. */
static double edges_s(const struct jm_pauses *pauses, double load_after, double seconds)
{
    double usual = fmax(pauses->usual_load, fmax(pauses->last_load, load_after));
    return usual > 0 ? seconds * (2 - (pauses->last_load + load_after) / usual) : 0;
}

/* The ticks with work on either side of a pause hold part of it, so their writes count too. */
void jm_pauses_add(struct jm_pauses *pauses, bool working, double load, double time_s,
                   double seconds, double written_bytes)
{
    pauses->open_bytes += written_bytes;
    if (!working) {
        pauses->open_s += seconds;
        pauses->open_ticks += pauses->open_ticks < LEAST_PAUSE_TICKS;
        return;
    }
    bool ends_pause = pauses->has_worked && pauses->open_s >= LEAST_PAUSE_S &&
                      pauses->open_ticks >= LEAST_PAUSE_TICKS;
    double start_s = time_s - seconds - pauses->open_s;
    if (ends_pause) {
        pauses->open_s += edges_s(pauses, load, seconds);
        count_pause(&pauses->all, pauses, start_s);
    }
    if (ends_pause && pauses->open_bytes >= LARGE_WRITE_BYTES)
        count_pause(&pauses->writing, pauses, start_s);
    pauses->has_worked = true;
    pauses->usual_load = pauses->last_load;
    pauses->last_load = load;
    pauses->open_s = 0;
    pauses->open_ticks = 0;
    pauses->open_bytes = ends_pause ? 0 : written_bytes;
}

bool jm_pauses_are_regular(const struct jm_pause_tally *tally)
{
    return tally->count >= LEAST_REGULAR_PAUSES &&
           tally->longest_gap_s <= REGULAR_SPREAD * tally->shortest_gap_s;
}
