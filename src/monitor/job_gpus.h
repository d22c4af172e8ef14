/* The GPUs of a recording, known by UUID, and which of them are the job's. */
#ifndef JM_MONITOR_JOB_GPUS_H
#define JM_MONITOR_JOB_GPUS_H

#include "base/array.h"
#include "model/record.h"

struct jm_known_gpu {
    struct jm_gpu info;
    enum {
        JM_NOT_NAMED,
        JM_NAMED_BY_INDEX,
        JM_NAMED_BY_UUID
    } naming;
    bool used; /* by one of the job's processes */
    bool used_by_others;
    bool undeclared; /* the stream has yet to hear of its present state */
};

/* Starts as all zeros, but for the first three. */
struct jm_job_gpus {
    bool all;                           /* every GPU is the job's */
    const char *named;                  /* as in CUDA_VISIBLE_DEVICES; may be empty */
    bool bus_order;                     /* CUDA was told to number GPUs as NVML does */
    JM_ARRAY(struct jm_known_gpu) gpus; /* indexed by id */
    bool shared;
    bool changed; /* since they were last declared */
};

/* Returns the GPU's id in the recording, or JM_NONE. `gpu->parent` is such an id already. */
int jm_job_gpus_take(struct jm_job_gpus *gpus, const struct jm_gpu *gpu);

void jm_job_gpus_note_use(struct jm_job_gpus *gpus, int id, bool by_job);

/* Others work in the same allocation, so a GPU that only they have used is theirs. */
void jm_job_gpus_share(struct jm_job_gpus *gpus);

/* Declares those that are new or have changed, or whose belonging has. */
void jm_job_gpus_declare(struct jm_job_gpus *gpus, struct jm_sink *sink);

/* Adds to a list like `named` the entries of another that it lacks, as far as they fit. */
void jm_device_list_add(char *list, size_t size, const char *more);

void jm_job_gpus_free(struct jm_job_gpus *gpus);

#endif
