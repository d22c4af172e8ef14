/* The processes on a device, with their memory and utilisation. */
#ifndef JM_GPU_USERS_H
#define JM_GPU_USERS_H

#include "base/array.h"
#include "gpu/nvml.h"

struct jm_device;
struct jm_turn;

struct jm_device_user {
    int pid; /* as the driver numbers it */
    struct jm_value values[JM_GPU_PROCESS_METRICS_END];
    int64_t utilization_ns; /* when the driver last told it */
    bool departed;          /* in `previous`: it has left, and its peak rose at the last */
};

typedef JM_ARRAY(struct jm_device_user) jm_device_users;

/* It starts as all zeros. */
struct jm_gpu_users {
    jm_device_users present, previous; /* in the order of their pids */
    bool list_in_use[3];               /* compute, graphics, MPS */
    bool lacks_accounting;
    unsigned long long sampled_us; /* the newest utilisation sample that was seen */
    JM_ARRAY(unsigned long long) scratch;
};

/* Brings `users.present` up to date. The device's own utilisation must have been read. */
void jm_users_read(struct jm_device *device, const struct jm_turn *turn);

#endif
