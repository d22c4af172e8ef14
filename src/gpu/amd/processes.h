/* Which processes are on AMD's GPUs, and the memory that each holds. */
#ifndef JM_GPU_AMD_PROCESSES_H
#define JM_GPU_AMD_PROCESSES_H

#include "gpu/amd/clients.h"
#include "gpu/amd/device.h"

/* It starts as all zeros. */
struct jm_amd_processes {
    bool is_listed;   /* in this tick; its owner clears it */
    bool pids_differ; /* from the host's: this is a pid namespace */
    JM_ARRAY(struct jm_kfd_process) list;
    struct jm_amd_clients clients; /* in a pid namespace */
};

void jm_amd_add_processes(struct jm_amd_processes *processes, struct jm_amd_device *device,
                          int64_t now_ns);

#endif
