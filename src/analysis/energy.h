/* A GPU's energy: its counter, and integrated power wherever the counter says nothing. */
#ifndef JM_ANALYSIS_ENERGY_H
#define JM_ANALYSIS_ENERGY_H

#include "model/state.h"

/* It starts as all zeros. Only a board has any: a MIG instance's stays empty. */
struct jm_energy {
    double total_j;
    double tick_j;               /* what the latest tick added */
    double tick_ms;              /* the time which that covers; 0 when there was no reading */
    double counter_ms, power_ms; /* the time that each source covers */
    double bridge_j, bridge_ms;  /* taken from power since the counter last rose */
    double still_ms;             /* how long the counter has been read without rising */

    /* The two sources over the time in which both were read. */
    struct jm_energy_comparison {
        double counter_j, power_j, time_ms;
        int64_t rises, rises_above, rises_below; /* of the counter; those far from power */
    } both;
};

/* Adds one tick of a GPU. `step_ms` is the time that its power reading stands for. */
void jm_energy_add(struct jm_energy *energy, const struct jm_reading *counter,
                   struct jm_value power, double step_ms);

/* Whether the counter is steadily so far from integrated power that one of them must be wrong. */
bool jm_energy_is_contradicted(const struct jm_energy *energy);

/* NAN when missing. */
double jm_energy_joules(const struct jm_energy *energy);

/* "counter" or "power", whichever covers more time. NULL when missing. */
const char *jm_energy_source(const struct jm_energy *energy);

#endif
