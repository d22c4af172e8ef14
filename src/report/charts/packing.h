/*
 * Runs of values as text, two characters each, so that a day of eight GPUs fits a small page. A
 * value is a whole number of steps. report/html/plots.js unpacks them too.
 */
#ifndef JM_REPORT_CHARTS_PACKING_H
#define JM_REPORT_CHARTS_PACKING_H

#include <stddef.h>

enum {
    JM_PACKED_BYTES = 2
};

/* The least of 1, 2 or 5 times a power of ten that is no less than `least`, which is above 0. */
double jm_round_step(double least);

/* The finest round step with which values from 0 to `top` can be packed. */
double jm_packing_step(double top);

/* Stores the value, NAN for a missing one, at place `at` of `packed`. */
void jm_pack(char *packed, size_t at, double value, double step);
double jm_unpack(const char *packed, size_t at, double step);

#endif
