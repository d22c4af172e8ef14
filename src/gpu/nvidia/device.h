/* One board or MIG instance, with what each reader remembers of it from tick to tick. */
#ifndef JM_GPU_NVIDIA_DEVICE_H
#define JM_GPU_NVIDIA_DEVICE_H

#include <stdatomic.h>

#include "base/array.h"
#include "gpu/background.h"
#include "gpu/nvidia/counter_guard.h"
#include "gpu/nvidia/gpm.h"
#include "gpu/nvidia/nvml.h"
#include "gpu/nvidia/users.h"
#include "model/record.h"

#define JM_REASON_ON_THE_BOARD "measured for the whole board, not for a MIG instance"
#define JM_REASON_ON_THE_INSTANCES "measured for each MIG instance, not for the board"
#define JM_REASON_NOT_UNDER_MIG "not supported in MIG mode"

/* How much is read of a device in this tick. */
struct jm_turn {
    int64_t now_ns;
    bool slow;  /* also what changes seldom */
    bool retry; /* also what the driver has refused before; implies slow */
};

/* Why a device has no activity counters. Each is a constant, told apart by its address. */
struct jm_counters_problem {
    const char *reason, *advice;
};

/* A device is never freed or moved, since the background threads hold on to it. */
struct jm_device {
    /* Other threads read `nvml`, `board`, `gpu_instance`, names, UUIDs and a board's handle. */
    const struct jm_nvml *nvml;
    struct jm_nvml_device *handle; /* NULL when the driver never gave one */
    struct jm_device *board;       /* NULL unless this is a MIG instance */
    unsigned gpu_instance;
    struct jm_gpu info;
    bool divided;    /* a board in MIG mode */
    bool all_wanted; /* a board that was asked for with all its instances */
    bool removed;    /* an instance that no longer exists */
    bool lost;
    bool started; /* it has been read since it appeared */

    /* For the GPU_PROCESS metrics, these hold only the reason why processes lack them. */
    struct jm_gpu_reading readings[JM_GPU_METRICS_END];
    struct jm_counter_guard guards[JM_GPU_METRICS_END];
    enum jm_nvml_result refusals[32]; /* by query */
    struct jm_gpu_users users;
    struct jm_gpm gpm;
    const struct jm_counters_problem *counters_problem;

    bool has_dcgm_reader, has_pcie_reader;
    struct jm_handover from_dcgm, from_pcie;
    atomic_bool dcgm_watched; /* now or before */
    atomic_bool needs_pcie;
    const struct jm_counters_problem *_Atomic dcgm_problem;

    /* What has been sent about it. */
    struct {
        bool declared, lost;
        struct jm_gpu info;
        const char *reasons[JM_GPU_METRICS_END];
        bool bad[JM_GPU_METRICS_END];
        const struct jm_counters_problem *counters_problem;
    } told;
};

#endif
