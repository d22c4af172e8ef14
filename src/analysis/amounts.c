#include "analysis/amounts.h"

#include <math.h>

static const double SHORTEST_BIN_S = 0.25, MOST_BINS = 512, INSTANT_S = 0.001;

static void join_pairs(struct jm_amounts *amounts)
{
    double *bins = amounts->bins.items;
    for (size_t i = 0; i < amounts->bins.count; i++) {
        double amount = bins[i];
        bins[i] = 0;
        bins[i / 2] += amount;
    }
    amounts->bins.count = (amounts->bins.count + 1) / 2;
    amounts->bin_s *= 2;
}

static double overlap_s(double from_s, double to_s, double other_from_s, double other_to_s)
{
    return fmax(fmin(to_s, other_to_s) - fmax(from_s, other_from_s), 0);
}

bool jm_amounts_add(struct jm_amounts *amounts, double from_s, double to_s, double amount)
{
    from_s = fmax(from_s, 0);
    to_s = fmax(to_s, from_s + INSTANT_S);
    amounts->bin_s = fmax(amounts->bin_s, SHORTEST_BIN_S);
    amounts->end_s = fmax(amounts->end_s, to_s);
    while (to_s > MOST_BINS * amounts->bin_s)
        join_pairs(amounts);
    size_t end = (size_t)ceil(to_s / amounts->bin_s);
    if (!JM_ARRAY_EXTEND(&amounts->bins, end))
        return false;
    for (size_t i = (size_t)(from_s / amounts->bin_s); i < end; i++) {
        double start_s = (double)i * amounts->bin_s;
        amounts->bins.items[i] +=
            amount * overlap_s(from_s, to_s, start_s, start_s + amounts->bin_s) / (to_s - from_s);
    }
    return true;
}

double jm_amounts_between(const struct jm_amounts *amounts, double from_s, double to_s)
{
    double sum = 0;
    if (amounts->bins.count == 0 || from_s >= amounts->end_s)
        return 0;
    for (size_t i = (size_t)(fmax(from_s, 0) / amounts->bin_s); i < amounts->bins.count; i++) {
        double start_s = (double)i * amounts->bin_s;
        double end_s = fmin(start_s + amounts->bin_s, amounts->end_s);
        if (start_s >= to_s || end_s <= start_s)
            break;
        sum += amounts->bins.items[i] * overlap_s(from_s, to_s, start_s, end_s) / (end_s - start_s);
    }
    return sum;
}
