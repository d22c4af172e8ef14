/*
 * The energy of the node and of its CPUs, where an ordinary user may read it: Cray's counters,
 * Grace's power meters, or RAPL. Sensors nest, so each metric takes only ones that lie side by
 * side.
 */
#ifndef JM_HOST_ENERGY_SENSORS_H
#define JM_HOST_ENERGY_SENSORS_H

#include "model/record.h"

struct jm_energy_sensors;

/* `sys` is /sys. NULL if no sensor can be read; the others take NULL. */
struct jm_energy_sensors *jm_energy_sensors_open(const char *sys);
void jm_energy_sensors_close(struct jm_energy_sensors *sensors);

/* "counter" or "power", as in a `source` record. */
const char *jm_energy_sensors_source(const struct jm_energy_sensors *sensors);

void jm_energy_sensors_sample(struct jm_energy_sensors *sensors, int64_t time_ms,
                              struct jm_sample *sample);

#endif
