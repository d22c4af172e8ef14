/* The processes on a device, with their memory. */
#ifndef JM_GPU_NVIDIA_USERS_H
#define JM_GPU_NVIDIA_USERS_H

#include "base/array.h"
#include "gpu/nvidia/driver_list.h"
#include "gpu/nvidia/nvml.h"

struct jm_device;
struct jm_turn;

enum {
    JM_USER_COMPUTE,
    JM_USER_GRAPHICS,
    JM_USER_MPS,
    JM_USER_KINDS
};

struct jm_device_user {
    unsigned pid; /* as the driver numbers it */
    struct jm_value values[JM_GPU_PROCESS_METRICS_END];
    int64_t sampled_ns; /* when its utilisation was last known */
    bool via_mps;
    bool departed; /* in `previous`: it has left, and its peak rose at the last */
};

typedef JM_ARRAY(struct jm_device_user) jm_device_users;

/* It starts as all zeros. */
struct jm_gpu_users {
    jm_device_users present, previous; /* in the order of their pids */
    bool has_kind[JM_USER_KINDS];
    bool lacks_accounting;
    unsigned long long sampled_us; /* the newest utilisation sample that was seen */
    struct jm_driver_list list;
};

/* Brings `users.present` up to date. Their utilisation stays as it was. */
void jm_users_read(struct jm_device *device, const struct jm_turn *turn);

/* NULL when that pid is not there. */
struct jm_device_user *jm_users_find(const jm_device_users *users, unsigned pid);

/* Returns a process's value, and notes for the whole device why it is missing. */
struct jm_value jm_users_note(struct jm_device *device, enum jm_metric metric,
                              struct jm_gpu_reading reading);

#endif
