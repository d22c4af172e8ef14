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
};

/* Adds one tick of a GPU. `step_ms` is the time that its power reading stands for. */
void jm_energy_add(struct jm_energy *energy, const struct jm_reading *readings, double step_ms);

/* NAN when missing. */
double jm_energy_joules(const struct jm_energy *energy);

/* "counter" or "power", whichever covers more time. NULL when missing. */
const char *jm_energy_source(const struct jm_energy *energy);

#endif
