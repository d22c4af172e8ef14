#include "gpu/nvidia/inventory.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "gpu/selection.h"
#include "gpu/vendor.h"

/* Far above any real machine; a driver's count can be nonsense. */
enum {
    MOST_BOARDS = 256,
    MOST_INSTANCES = 64
};

typedef enum jm_nvml_result text_getter(struct jm_nvml_device *, char *, unsigned);

/* A driver's text may be unterminated, or not text at all. */
static void read_text(text_getter *get, struct jm_nvml_device *handle, char *out, size_t size)
{
    char text[JM_NVML_DEVICE_UUID_V2_BUFFER_SIZE + 1] = "";
    if (JM_NVML_CALL(get, handle, text, sizeof text - 1) == JM_NVML_SUCCESS)
        jm_text_printable(out, size, text);
}

static struct jm_device *find_uuid(const struct jm_inventory *inventory, const char *uuid)
{
    for (size_t i = 0; i < inventory->devices.count; i++)
        if (strcmp(inventory->devices.items[i]->info.uuid, uuid) == 0)
            return inventory->devices.items[i];
    return NULL;
}

/* NULL when there is no room. */
static struct jm_device *add_device(struct jm_inventory *inventory, const struct jm_gpu *info)
{
    size_t id = inventory->devices.count;
    struct jm_device *device = id < JM_MAX_GPUS ? calloc(1, sizeof *device) : NULL;
    if (!device || !JM_ARRAY_EXTEND(&inventory->devices, id + 1)) {
        free(device);
        return NULL;
    }
    device->nvml = &inventory->nvml;
    device->info = *info;
    device->info.id = (int)id;
    JM_TEXT_SET(device->info.vendor, jm_nvidia_vendor.name);
    /* Two devices must not pass for one. */
    inventory->devices.count = id;
    if (find_uuid(inventory, info->uuid))
        device->info.uuid[0] = '\0';
    inventory->devices.items[inventory->devices.count++] = device;
    return device;
}

static void describe_board(const struct jm_nvml *nvml, struct jm_nvml_device *handle,
                           struct jm_gpu *info)
{
    read_text(nvml->nvmlDeviceGetUUID, handle, info->uuid, sizeof info->uuid);
    read_text(nvml->nvmlDeviceGetName, handle, info->name, sizeof info->name);
    int major = 0, minor = 0;
    if (JM_NVML_CALL(nvml->nvmlDeviceGetCudaComputeCapability, handle, &major, &minor) ==
            JM_NVML_SUCCESS &&
        major > 0 && major < 100 && minor >= 0 && minor < 10)
        info->compute_capability = major * 10 + minor;
}

/* A board that is barred to us is somebody else's. One that fails otherwise is lost. */
static enum jm_nvml_result add_boards(struct jm_inventory *inventory)
{
    const struct jm_nvml *nvml = &inventory->nvml;
    struct jm_gpu common = {.parent = JM_NONE, .mig = JM_NONE};
    char version[JM_NVML_DEVICE_UUID_V2_BUFFER_SIZE + 1] = "";
    if (JM_NVML_CALL(nvml->nvmlSystemGetDriverVersion, version, sizeof version - 1) ==
        JM_NVML_SUCCESS)
        jm_text_printable(common.driver, sizeof common.driver, version);
    unsigned count = 0;
    enum jm_nvml_result failure = JM_NVML_CALL(nvml->nvmlDeviceGetCount_v2, &count);
    if (failure != JM_NVML_SUCCESS)
        return failure;
    for (unsigned index = 0; index < JM_MIN(count, MOST_BOARDS); index++) {
        struct jm_nvml_device *handle = NULL;
        enum jm_nvml_result result =
            JM_NVML_CALL(nvml->nvmlDeviceGetHandleByIndex_v2, index, &handle);
        if (jm_nvml_refused(result) || result == JM_NVML_ERROR_OPERATING_SYSTEM) {
            failure = result;
            continue;
        }
        struct jm_gpu info = common;
        info.index = (int)index;
        if (result == JM_NVML_SUCCESS)
            describe_board(nvml, handle, &info);
        struct jm_device *board = add_device(inventory, &info);
        if (!board)
            return JM_NVML_ERROR_MEMORY;
        board->lost = result != JM_NVML_SUCCESS;
        board->handle = board->lost ? NULL : handle;
    }
    inventory->board_count = inventory->devices.count;
    return inventory->board_count ? JM_NVML_SUCCESS : failure;
}

static struct jm_device *find_instance(const struct jm_inventory *inventory,
                                       const struct jm_device *board, const struct jm_gpu *info,
                                       unsigned gpu_instance)
{
    for (size_t i = inventory->board_count; i < inventory->devices.count; i++) {
        struct jm_device *instance = inventory->devices.items[i];
        if (instance->board == board && instance->gpu_instance == gpu_instance &&
            (instance->info.uuid[0] ? strcmp(instance->info.uuid, info->uuid) == 0
                                    : instance->info.mig == info->mig))
            return instance;
    }
    return NULL;
}

/* Handles are reused for new instances, so an instance is known by its UUID. */
static void survey_slot(struct jm_inventory *inventory, struct jm_device *board, unsigned slot)
{
    const struct jm_nvml *nvml = &inventory->nvml;
    struct jm_nvml_device *handle = NULL;
    if (JM_NVML_CALL(nvml->nvmlDeviceGetMigDeviceHandleByIndex, board->handle, slot, &handle) !=
        JM_NVML_SUCCESS)
        return;
    struct jm_gpu info = board->info;
    info.parent = board->info.id;
    info.mig = (int)slot;
    info.uuid[0] = info.counters[0] = '\0';
    info.memory_bytes = 0;
    read_text(nvml->nvmlDeviceGetUUID, handle, info.uuid, sizeof info.uuid);
    unsigned gpu_instance = ~0U;
    if (JM_NVML_CALL(nvml->nvmlDeviceGetGpuInstanceId, handle, &gpu_instance) != JM_NVML_SUCCESS)
        gpu_instance = ~0U;
    struct jm_device *instance = find_instance(inventory, board, &info, gpu_instance);
    if (!instance && board->all_wanted) {
        read_text(nvml->nvmlDeviceGetName, handle, info.name, sizeof info.name);
        instance = add_device(inventory, &info);
        if (instance) {
            instance->board = board;
            instance->gpu_instance = gpu_instance;
        }
    }
    if (instance) {
        instance->handle = handle;
        instance->removed = false;
    }
}

void jm_inventory_survey(struct jm_inventory *inventory, struct jm_device *board)
{
    const struct jm_nvml *nvml = &inventory->nvml;
    unsigned mode = 0, pending, slots = 0;
    if (!board->handle)
        return;
    enum jm_nvml_result result =
        JM_NVML_CALL(nvml->nvmlDeviceGetMigMode, board->handle, &mode, &pending);
    if (result != JM_NVML_SUCCESS)
        return;
    board->divided = mode == JM_NVML_DEVICE_MIG_ENABLE;
    if (board->divided && JM_NVML_CALL(nvml->nvmlDeviceGetMaxMigDeviceCount, board->handle,
                                       &slots) != JM_NVML_SUCCESS)
        return;
    for (size_t i = inventory->board_count; i < inventory->devices.count; i++)
        if (inventory->devices.items[i]->board == board)
            inventory->devices.items[i]->removed = true;
    for (unsigned slot = 0; slot < JM_MIN(slots, MOST_INSTANCES); slot++)
        survey_slot(inventory, board, slot);
}

/* Returns the one device that the selector names, or warns. */
static struct jm_device *resolve(const struct jm_inventory *inventory,
                                 const struct jm_selector *selector, struct jm_sink *sink)
{
    struct jm_device *found = NULL;
    size_t matches = 0;
    for (size_t i = 0; i < inventory->devices.count; i++) {
        if (jm_selector_names(selector, &inventory->devices.items[i]->info)) {
            found = inventory->devices.items[i];
            matches++;
        }
    }
    if (matches == 1)
        return found;
    char message[sizeof((struct jm_event){0}).message];
    jm_text_format(message, sizeof message,
                   matches ? "--gpus: '%s' names more than one GPU; give more of the UUID"
                           : "--gpus: '%s' names no GPU here; `jobmeter doctor` lists them",
                   selector->text);
    jm_emit_event(sink, 0, JM_EVENT_WARNING, JM_NONE, JM_NONE, message);
    return NULL;
}

/* An instance brings its board along, for power and temperature; a board, all its instances. */
static void keep_wanted(struct jm_inventory *inventory, const char *list, struct jm_sink *sink)
{
    struct jm_device **devices = inventory->devices.items;
    bool kept[JM_MAX_GPUS] = {0};
    for (size_t i = 0; i < inventory->board_count; i++)
        devices[i]->all_wanted = false;
    for (struct jm_selector selector; jm_selector_next(&list, &selector);) {
        struct jm_device *device = resolve(inventory, &selector, sink);
        if (!device)
            continue;
        kept[device->info.id] = true;
        if (device->board)
            kept[device->board->info.id] = true;
        else
            device->all_wanted = true;
    }
    for (size_t i = inventory->board_count; i < inventory->devices.count; i++)
        kept[i] = kept[i] || devices[i]->board->all_wanted;
    size_t count = 0;
    inventory->board_count = 0;
    for (size_t i = 0; i < inventory->devices.count; i++) {
        struct jm_device *device = devices[i];
        if (!kept[i]) {
            free(device);
            continue;
        }
        device->info.id = (int)count;
        device->info.parent = device->board ? device->board->info.id : JM_NONE;
        inventory->board_count += !device->board;
        devices[count++] = device;
    }
    inventory->devices.count = count;
}

enum jm_driver_state jm_inventory_open(struct jm_inventory *inventory, const char *wanted,
                                       struct jm_sink *sink, struct jm_error *error)
{
    enum jm_driver_state state = jm_nvml_load(&inventory->nvml, error);
    if (state != JM_DRIVER_READY)
        return state;
    enum jm_nvml_result result = add_boards(inventory);
    if (result != JM_NVML_SUCCESS)
        return jm_nvml_explain(result, error);
    if (inventory->board_count == 0) {
        jm_fail(error, "the NVIDIA driver shows no GPUs");
        return JM_DRIVER_ABSENT;
    }
    for (size_t i = 0; i < inventory->board_count; i++) {
        inventory->devices.items[i]->all_wanted = true;
        jm_inventory_survey(inventory, inventory->devices.items[i]);
    }
    if (wanted)
        keep_wanted(inventory, wanted, sink);
    if (inventory->board_count > 0)
        return JM_DRIVER_READY;
    jm_fail(error, "--gpus %s names none of the GPUs here", wanted);
    return JM_DRIVER_FAULTY;
}
