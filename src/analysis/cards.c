#include "analysis/cards.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/array.h"

enum {
    FIRST_CAPABILITY_WITH_TENSOR_CORES = 70
};

/* Turing chips that were built without them, then older cards, for logs that give only a name. */
static const char *const without_tensor_cores[] = {
    "GTX", "T400", "T500", "T550", "T600", "T1000", "T1200", "T2000", "MX450", "MX550",
    "K20", "K40",  "K80",  "K520", "M40",  "M60",   "P4",    "P40",   "P100",
};

/* The first row whose words are both in the name counts. */
static const struct rating {
    const char *model, *variant;
    double clock_mhz;
} ratings[] = {
    {"V100", "SXM2", 1530}, {"T4", NULL, 1590},     {"A100", NULL, 1410},   {"L4", NULL, 2040},
    {"L40S", NULL, 2520},   {"H100", "PCIe", 1620}, {"H100", "HBM3", 1830}, {"H100", "SXM5", 1830},
    {"H200", "NVL", NAN},   {"H200", NULL, 1830},
};

static bool has_word(const char *name, const char *word)
{
    for (const char *at = name; (at = strcasestr(at, word)); at++)
        if ((at == name || !isalnum((unsigned char)at[-1])) &&
            !isalnum((unsigned char)at[strlen(word)]))
            return true;
    return false;
}

bool jm_card_lacks_tensor_cores(const struct jm_gpu *gpu)
{
    if (gpu->compute_capability > 0 && gpu->compute_capability < FIRST_CAPABILITY_WITH_TENSOR_CORES)
        return true;
    for (size_t i = 0; i < JM_COUNT_OF(without_tensor_cores); i++)
        if (has_word(gpu->name, without_tensor_cores[i]))
            return true;
    return false;
}

double jm_card_rated_clock_mhz(const struct jm_gpu *gpu)
{
    for (const struct rating *row = ratings; row < ratings + JM_COUNT_OF(ratings); row++)
        if (has_word(gpu->name, row->model) && (!row->variant || has_word(gpu->name, row->variant)))
            return row->clock_mhz;
    return NAN;
}
