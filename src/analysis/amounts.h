/* How much of something came when, in bounded memory. It starts as all zeros. */
#ifndef JM_ANALYSIS_AMOUNTS_H
#define JM_ANALYSIS_AMOUNTS_H

#include "base/array.h"

struct jm_amounts {
    JM_ARRAY(double) bins; /* from time 0; they are joined in pairs as the run grows */
    double bin_s, end_s;
};

/* Spreads it evenly over that time. False when memory ran out. */
bool jm_amounts_add(struct jm_amounts *amounts, double from_s, double to_s, double amount);
double jm_amounts_between(const struct jm_amounts *amounts, double from_s, double to_s);

#endif
