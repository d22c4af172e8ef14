#include "gpu/backend.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

static bool has_uuid(const jm_gpu_devices *devices, const char *uuid)
{
    for (size_t i = 0; i < devices->count; i++)
        if (strcmp(devices->items[i]->info.uuid, uuid) == 0)
            return true;
    return false;
}

void *jm_gpu_add_device(struct jm_gpu_driver *driver, const struct jm_gpu *info, size_t size)
{
    jm_gpu_devices *devices = driver->devices;
    size_t id = devices->count;
    assert(size >= sizeof(struct jm_gpu_device));
    assert(info->parent < (int)id);
    bool uuid_is_taken = has_uuid(devices, info->uuid);
    struct jm_gpu_device *device = id < JM_MAX_GPUS ? calloc(1, size) : NULL;
    if (!device || !JM_ARRAY_EXTEND(devices, id + 1)) {
        free(device);
        return NULL;
    }
    device->driver = driver;
    device->all_instances_wanted = true;
    device->info = *info;
    device->info.id = (int)id;
    JM_TEXT_SET(device->info.vendor, driver->backend->vendor->name);
    /* Readers would take two devices with one UUID for the same GPU. */
    if (uuid_is_taken)
        device->info.uuid[0] = '\0';
    devices->items[id] = device;
    return device;
}

void *jm_gpu_next_device(const struct jm_gpu_driver *driver, size_t *cursor)
{
    while (*cursor < driver->devices->count) {
        struct jm_gpu_device *device = driver->devices->items[(*cursor)++];
        if (device->driver == driver)
            return device;
    }
    return NULL;
}

void jm_gpu_add_process(struct jm_gpu_device *device, const struct jm_gpu_process *process)
{
    struct jm_gpu_process *added = JM_ARRAY_PUSH(&device->processes);
    if (added)
        *added = *process;
    else
        device->readings[JM_GPU_PROCESS_MEMORY] =
            jm_gpu_missing(JM_INVALID, "memory ran out while listing the GPU's processes");
}
