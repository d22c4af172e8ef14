/* What is known about a model of card, beyond what its driver says. */
#ifndef JM_ANALYSIS_CARDS_H
#define JM_ANALYSIS_CARDS_H

#include "model/record.h"

/* False also where nothing is known. */
bool jm_card_lacks_tensor_cores(const struct jm_gpu *gpu);

/* The SM clock at which the card's peak tensor throughput is rated, or NAN. */
double jm_card_rated_clock_mhz(const struct jm_gpu *gpu);

#endif
