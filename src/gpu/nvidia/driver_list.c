#include "gpu/nvidia/driver_list.h"

#include <string.h>

#include "model/record.h"

enum {
    FIRST_CAPACITY = 128,
    MOST_ATTEMPTS = 6,
    /* More than any entry needs: early 535 drivers wrote 32 bytes where 24 were agreed. */
    WORDS_PER_ENTRY = 5
};

enum jm_nvml_result jm_driver_list_read(struct jm_driver_list *list, jm_driver_list_filler *fill,
                                        const void *context)
{
    size_t capacity = JM_MAX(list->buffer.count / WORDS_PER_ENTRY, FIRST_CAPACITY);
    list->count = 0;
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        if (!JM_ARRAY_EXTEND(&list->buffer, capacity * WORDS_PER_ENTRY))
            return JM_NVML_ERROR_MEMORY;
        /* A driver may claim more entries than it wrote. */
        memset(list->buffer.items, 0, list->buffer.count * sizeof *list->buffer.items);
        unsigned claimed = (unsigned)capacity;
        enum jm_nvml_result result = fill(context, &claimed, list->buffer.items);
        if (result == JM_NVML_SUCCESS)
            list->count = JM_MIN(claimed, capacity);
        if (result != JM_NVML_ERROR_INSUFFICIENT_SIZE || capacity == JM_MAX_LIVE_PROCESSES)
            return result;
        capacity = JM_MIN(2 * JM_MAX((size_t)claimed, capacity), JM_MAX_LIVE_PROCESSES);
    }
    return JM_NVML_ERROR_INSUFFICIENT_SIZE;
}
