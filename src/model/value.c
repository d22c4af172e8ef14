#include "model/value.h"

#include <math.h>

struct jm_value jm_value_of(enum jm_metric metric, double number)
{
    const struct jm_unit *unit = jm_metrics[metric].unit;
    double raw = round(number / unit->scale);
    if (!(raw >= 0 && raw <= (double)unit->max_raw))
        return (struct jm_value){.status = JM_INVALID};
    return (struct jm_value){(int64_t)raw, JM_OK};
}
