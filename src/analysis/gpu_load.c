#include "analysis/gpu_load.h"

#include "analysis/tick.h"

static const double WORKING_SM_SHARE = 0.01;

static const enum jm_metric video_metrics[] = {JM_GPU_ENCODER, JM_GPU_DECODER, JM_GPU_JPEG,
                                               JM_GPU_OFA};

struct jm_gpu_load jm_gpu_load_of(const struct jm_reading *readings)
{
    double kernel_pct = jm_known_or(jm_tick_gauge(readings, JM_GPU_UTIL),
                                    jm_tick_gauge(readings, JM_GPU_GRAPHICS_ACTIVE));
    struct jm_gpu_load load = {
        .kernel_share = kernel_pct * 0.01,
        .sm_share = jm_tick_gauge(readings, JM_GPU_SM_ACTIVE) * 0.01,
    };
    load.share = jm_known_or(load.kernel_share, load.sm_share);
    if (isnan(load.share))
        return load;
    load.share = jm_larger(
        load.share, jm_tick_largest(readings, video_metrics, JM_COUNT_OF(video_metrics)) / 100);
    /* Tiny kernels hardly move SM activity, so any of it counts if there is nothing else to go by.
     */
    bool only_sm_shows_work = isnan(load.kernel_share) && load.sm_share > 0;
    load.working =
        load.share >= JM_WORKING_LOAD || load.sm_share >= WORKING_SM_SHARE || only_sm_shows_work;
    return load;
}
