#include "report/charts/packing.h"

#include <math.h>
#include <string.h>

/* None of these needs escaping in JSON or HTML. */
static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

enum {
    BASE = sizeof digits - 1,
    MISSING = BASE * BASE - 1
};

double jm_round_step(double least)
{
    double power = pow(10, floor(log10(least)));
    double ratio = least / power * (1 - 1e-6); /* 0.2 is no reason to go on to 0.5 */
    return power * (ratio <= 1 ? 1 : ratio <= 2 ? 2 : ratio <= 5 ? 5 : 10);
}

double jm_packing_step(double top)
{
    return top > 0 ? jm_round_step(top / (MISSING - 1)) : 1;
}

void jm_pack(char *packed, size_t at, double value, double step)
{
    long code = isnan(value) ? MISSING : lround(fmin(fmax(value / step, 0), MISSING - 1));
    packed[at * JM_PACKED_BYTES] = digits[code / BASE];
    packed[at * JM_PACKED_BYTES + 1] = digits[code % BASE];
}

double jm_unpack(const char *packed, size_t at, double step)
{
    const char *high = memchr(digits, packed[at * JM_PACKED_BYTES], BASE);
    const char *low = memchr(digits, packed[at * JM_PACKED_BYTES + 1], BASE);
    ptrdiff_t code = high && low ? (high - digits) * BASE + (low - digits) : MISSING;
    return code == MISSING ? NAN : (double)code * step;
}
