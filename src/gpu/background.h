/* A thread for reads that block, and the handing over of its results to the ticks. */
#ifndef JM_GPU_BACKGROUND_H
#define JM_GPU_BACKGROUND_H

#include <pthread.h>

#include "gpu/reading.h"
#include "model/record.h"

struct jm_device;

struct jm_handover {
    struct {
        struct jm_gpu_reading reading;
        int64_t expires_ns;
    } slots[JM_GPU_METRICS_END];
};

struct jm_background {
    /* Reads the devices once, and returns how long to pause; a negative time ends the thread. */
    int64_t (*round)(struct jm_background *background, struct jm_device *const *devices,
                     size_t count);
    void (*finish)(struct jm_background *background); /* may be NULL */

    pthread_mutex_t
        lock; /* of what follows, and of what is handed over; never held across a read */
    pthread_cond_t changed;
    bool started, has_run, stopping, finished;
    size_t count;
    struct jm_device *devices[JM_MAX_GPUS];
};

/* Takes a struct that is all zeros but for its functions. */
void jm_background_init(struct jm_background *background);

/* Each device is added once at most. */
void jm_background_add(struct jm_background *background, struct jm_device *device);

/* Starts the thread if it has devices and is not running, and gives its first round this long. */
void jm_background_start(struct jm_background *background, int64_t patience_ns);

/* Asks the thread to finish, and waits no longer than this. Safe from any thread. */
void jm_background_stop(struct jm_background *background, int64_t patience_ns);

/* A present value is withdrawn after `lifetime_ns`. */
void jm_handover_post(struct jm_background *background, struct jm_handover *handover,
                      enum jm_metric metric, struct jm_gpu_reading reading, int64_t lifetime_ns);
struct jm_gpu_reading jm_handover_take(struct jm_background *background,
                                       const struct jm_handover *handover, enum jm_metric metric,
                                       const char *stale_reason);

#endif
