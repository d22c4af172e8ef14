#include "gpu/nvidia/counters.h"

#include <string.h>

#include "base/text.h"
#include "gpu/nvidia/activity.h"

enum {
    VOLTA = 70,
    HOPPER = 90
};

static const struct jm_counters_problem turned_off = {"turned off by --no-counters",
                                                      "leave that out to measure it"};
static const struct jm_counters_problem dcgm_off = {"needs DCGM, which is turned off by --dcgm off",
                                                    "leave that out to measure it"};
static const struct jm_counters_problem no_hardware = {
    "not supported by this GPU",
    "it takes a data-centre GPU from Volta on with DCGM, or any with GPM (Hopper, Blackwell)"};
static const struct jm_counters_problem gpm_denied = {
    "needs GPM, which the driver denies to this user",
    "ask the admin to allow access to GPU performance counters, or to start nv-hostengine"};
static const struct jm_counters_problem gpm_too_new = {"needs GPM, which this driver version lacks",
                                                       "ask the admin for driver 520 or newer"};
static const struct jm_counters_problem gpm_failing = {
    "needs GPM, which fails", "another profiler may be holding the GPU's counters"};

static bool dcgm_can_profile(const struct jm_gpu *gpu)
{
    return !strstr(gpu->name, "GeForce") &&
           (gpu->compute_capability == 0 || gpu->compute_capability >= VOLTA);
}

void jm_counters_choose(struct jm_counters *counters, struct jm_device *device)
{
    if (counters->off || device->divided || device->lost || device->gpm.usable)
        return;
    jm_gpm_start(device);
    if (device->gpm.usable || device->has_dcgm_reader || !counters->dcgm ||
        !dcgm_can_profile(&device->info))
        return;
    device->has_dcgm_reader = true;
    jm_background_add(jm_dcgm_reader(counters->dcgm), device);
}

/* NULL when the card has no GPM, so that nothing is amiss. */
static const struct jm_counters_problem *gpm_problem(const struct jm_device *device)
{
    switch (device->gpm.failure) {
    case JM_NVML_SUCCESS:
        return NULL;
    case JM_NVML_ERROR_NO_PERMISSION:
        return &gpm_denied;
    case JM_NVML_ERROR_FUNCTION_NOT_FOUND:
        return device->info.compute_capability >= HOPPER ? &gpm_too_new : NULL;
    default:
        return device->gpm.usable || !jm_nvml_refused(device->gpm.failure) ? &gpm_failing : NULL;
    }
}

static const struct jm_counters_problem *find_problem(struct jm_counters *counters,
                                                      const struct jm_device *device)
{
    if (counters->off)
        return &turned_off;
    if (device->gpm.usable)
        return gpm_problem(device);
    const struct jm_counters_problem *problem = &no_hardware;
    if (device->has_dcgm_reader)
        problem = jm_dcgm_problem(counters->dcgm, device);
    else if (dcgm_can_profile(&device->info))
        problem = &dcgm_off;
    /* On a card that has GPM, mending that is the shorter way. */
    return problem && !device->dcgm_watched && gpm_problem(device) ? gpm_problem(device) : problem;
}

static struct jm_gpu_reading reading_of(struct jm_counters *counters,
                                        const struct jm_device *device, enum jm_metric metric)
{
    if (device->divided)
        return jm_gpu_missing(JM_UNSUPPORTED, JM_REASON_ON_THE_INSTANCES);
    if (device->counters_problem)
        return jm_gpu_missing(JM_UNSUPPORTED, device->counters_problem->reason);
    if (device->gpm.usable)
        return device->gpm.readings[metric];
    return jm_handover_take(jm_dcgm_reader(counters->dcgm), &device->from_dcgm, metric,
                            "DCGM has stopped updating it");
}

void jm_counters_read(struct jm_counters *counters, struct jm_device *device)
{
    if (device->gpm.usable && !device->divided)
        jm_gpm_read(device, &counters->query);
    device->counters_problem = device->divided ? NULL : find_problem(counters, device);
    for (size_t i = 0; i < JM_ACTIVITY_COUNT; i++)
        device->readings[jm_activities[i].metric] =
            reading_of(counters, device, jm_activities[i].metric);
    /* The tier stays through a fault, as it says where the values so far came from. */
    const char *tier = device->gpm.usable ? "gpm" : device->dcgm_watched ? "dcgm" : NULL;
    if (!tier)
        return;
    JM_TEXT_SET(device->info.counters, tier);
    if (device->board)
        JM_TEXT_SET(device->board->info.counters, tier);
}
