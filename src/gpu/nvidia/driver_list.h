/* Reads one of the driver's lists, however much it grows between one call and the next. */
#ifndef JM_GPU_NVIDIA_DRIVER_LIST_H
#define JM_GPU_NVIDIA_DRIVER_LIST_H

#include "base/array.h"
#include "gpu/nvidia/nvml_abi.h"

/* The buffer is kept from one read to the next. */
struct jm_driver_list {
    JM_ARRAY(unsigned long long) buffer; /* holds the entries */
    size_t count;                        /* 0 after a failure */
};

/* Calls the driver. `count` says how many entries fit, and then how many there are. */
typedef enum jm_nvml_result jm_driver_list_filler(const void *context, unsigned *count,
                                                  void *entries);

enum jm_nvml_result jm_driver_list_read(struct jm_driver_list *list, jm_driver_list_filler *fill,
                                        const void *context);

#endif
