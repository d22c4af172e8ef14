/* One process's use of one GPU. analysis/accounting.h keeps it up to date and reads it. */
#ifndef JM_ANALYSIS_GPU_USE_H
#define JM_ANALYSIS_GPU_USE_H

#include "analysis/stat.h"

enum {
    JM_DEVICE_FIGURE_COUNT = 15
};

/* What the tensor counter showed over some of the process's time on the GPU. */
struct jm_tensor_readings {
    double time_ms;
    int64_t
        active_count; /* with the tensor cores at work while the process was, or may have been */
    double sum;       /* percent times milliseconds */
};

struct jm_gpu_use {
    int gpu;                  /* its id */
    bool active;              /* it was there when the GPU was last read */
    bool shared;              /* with another process at some time, or the GPU is part of a board */
    int64_t tick;             /* in which it was last seen */
    struct jm_value sm_now;   /* its SM use in that tick */
    int64_t start_ms, end_ms; /* the readings before it came and after it left */
    double time_ms;
    double energy_j, energy_ms;
    struct jm_stat stats[JM_GPU_PROCESS_METRICS_END]; /* the process's own */
    struct jm_tensor_readings tensor_alone, tensor_shared;
    struct jm_stat tensor_mhz; /* tensor activity times SM clock, while alone */

    /* The device's running sums when it left, less those when it came: no work is done by tick. */
    struct jm_device_span {
        double sum, weight_ms;
    } device[JM_DEVICE_FIGURE_COUNT];
};

#endif
