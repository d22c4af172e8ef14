/* A value from the driver, or the reason why there is none. */
#ifndef JM_GPU_READING_H
#define JM_GPU_READING_H

#include "model/value.h"

/* One that has not been read yet has neither a value nor a reason. */
struct jm_gpu_reading {
    struct jm_value value;
    const char *reason; /* static text for users */
};

static inline struct jm_gpu_reading jm_gpu_missing(enum jm_status status, const char *reason)
{
    return (struct jm_gpu_reading){{.status = status}, reason};
}

static inline struct jm_gpu_reading jm_gpu_impossible(void)
{
    return jm_gpu_missing(JM_INVALID, "the driver gives an impossible value");
}

/* From a number in the unit that ends the metric's name, if it is in range. */
static inline struct jm_gpu_reading jm_gpu_number(enum jm_metric metric, double number)
{
    struct jm_value value = jm_value_of(metric, number);
    return jm_present(value) ? (struct jm_gpu_reading){.value = value} : jm_gpu_impossible();
}

#endif
