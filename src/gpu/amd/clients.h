/* The processes of this pid namespace that hold a GPU open, by their own descriptors. */
#ifndef JM_GPU_AMD_CLIENTS_H
#define JM_GPU_AMD_CLIENTS_H

#include <stdint.h>

#include "base/array.h"

struct jm_amd_client {
    char fdinfo[48];
    unsigned pid;
    int render_minor;
    double pasid, bytes;
};

/* It starts as all zeros. */
struct jm_amd_clients {
    JM_ARRAY(struct jm_amd_client) list;
    size_t kfd_count; /* of processes, at the last search */
    int64_t next_search_ns;
};

/* Searches every process's descriptors only now and then, or when KFD's count has changed. */
void jm_amd_clients_update(struct jm_amd_clients *clients, size_t kfd_count, int64_t now_ns);

#endif
