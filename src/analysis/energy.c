#include "analysis/energy.h"

#include <math.h>

/* The counter moves in steps, so a rise may hold a little more than its own time's energy. */
enum {
    COUNTER_LAG_MS = 1000
};

/* A counter that comes back from a glitch leaps by more than any board can draw. */
static bool is_believable(const struct jm_reading *counter)
{
    double most_w = jm_in_units(JM_GPU_POWER, (double)jm_metrics[JM_GPU_POWER].unit->max_raw);
    double seconds = (double)(counter->rise_ms + COUNTER_LAG_MS) / 1000;
    return jm_in_units(JM_GPU_ENERGY, (double)counter->rise.raw) <= most_w * seconds;
}

/* The rise spans whatever power has bridged, so that part is not counted again. */
static void add_rise(struct jm_energy *energy, const struct jm_reading *counter)
{
    double rise_j = jm_in_units(JM_GPU_ENERGY, (double)counter->rise.raw);
    energy->tick_j = fmax(rise_j - energy->bridge_j, 0);
    energy->tick_ms = (double)counter->rise_ms;
    energy->counter_ms += energy->tick_ms + energy->still_ms;
    energy->power_ms -= energy->bridge_ms;
    energy->bridge_j = fmax(energy->bridge_j - rise_j, 0);
    energy->bridge_ms = energy->still_ms = 0;
}

static void add_power(struct jm_energy *energy, struct jm_value power, double step_ms)
{
    energy->tick_j = jm_in_units(JM_GPU_POWER, (double)power.raw) * step_ms / 1000;
    energy->tick_ms = step_ms;
    energy->power_ms += step_ms;
    energy->bridge_j += energy->tick_j;
    energy->bridge_ms += step_ms;
}

void jm_energy_add(struct jm_energy *energy, const struct jm_reading *readings, double step_ms)
{
    const struct jm_reading *counter = &readings[JM_GPU_ENERGY];
    bool counted = jm_present(counter->rise) && is_believable(counter);
    energy->tick_j = energy->tick_ms = 0;
    /* A board always draws something, so a counter that stands still is lagging or stuck. */
    if (counted && counter->rise.raw > 0)
        add_rise(energy, counter);
    else if (jm_present(readings[JM_GPU_POWER].value))
        add_power(energy, readings[JM_GPU_POWER].value, step_ms);
    if (counted && counter->rise.raw == 0)
        energy->still_ms += (double)counter->rise_ms;
    /* The counter starts afresh here, and no later rise will span what came before. */
    if (!counted && jm_present(counter->value))
        energy->bridge_j = energy->bridge_ms = energy->still_ms = 0;
    energy->total_j += energy->tick_j;
}

double jm_energy_joules(const struct jm_energy *energy)
{
    return jm_energy_source(energy) ? energy->total_j : NAN;
}

const char *jm_energy_source(const struct jm_energy *energy)
{
    if (energy->counter_ms + energy->power_ms <= 0)
        return NULL;
    return energy->counter_ms >= energy->power_ms ? "counter" : "power";
}
