#include "gpu/selection.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"

/* Copies the next entry that is not empty, and moves `list` past it. False at the end. */
static bool next_entry(const char **list, char *entry, size_t size)
{
    const char *start = *list + strspn(*list, ", ");
    size_t length = strcspn(start, ", ");
    *list = start + length;
    jm_text_format(entry, size, "%.*s", (int)JM_MIN(length, size), start);
    return length > 0;
}

/* An index names a board, never one of its instances. */
static bool names(const char *entry, const struct jm_gpu_device *device)
{
    size_t length = strlen(entry);
    bool is_index = strspn(entry, "0123456789") == length;
    if (is_index)
        return jm_gpu_is_board(device) && strtol(entry, NULL, 10) == device->info.index;
    return length > strlen("GPU-") && strncasecmp(device->info.uuid, entry, length) == 0;
}

/* Returns the one device that the entry names, or warns. */
static struct jm_gpu_device *find_named(const jm_gpu_devices *devices, const char *entry,
                                        struct jm_sink *sink)
{
    struct jm_gpu_device *found = NULL;
    size_t matches = 0;
    for (size_t i = 0; i < devices->count; i++) {
        if (names(entry, devices->items[i])) {
            found = devices->items[i];
            matches++;
        }
    }
    if (matches == 1)
        return found;
    char message[sizeof((struct jm_event){0}).message];
    jm_text_format(message, sizeof message,
                   matches ? "--gpus: '%s' names more than one GPU; give more of the UUID"
                           : "--gpus: '%s' names no GPU here; `jobmeter doctor` lists them",
                   entry);
    jm_emit_event(sink, 0, JM_EVENT_WARNING, JM_NONE, JM_NONE, message);
    return NULL;
}

static void keep_only(jm_gpu_devices *devices, const bool *wanted)
{
    int new_ids[JM_MAX_GPUS] = {0};
    size_t count = 0;
    for (size_t i = 0; i < devices->count; i++) {
        struct jm_gpu_device *device = devices->items[i];
        if (!wanted[i]) {
            free(device);
            continue;
        }
        device->info.id = new_ids[i] = (int)count;
        if (!jm_gpu_is_board(device))
            device->info.parent = new_ids[device->info.parent];
        devices->items[count++] = device;
    }
    devices->count = count;
}

void jm_gpu_select(jm_gpu_devices *devices, const char *list, struct jm_sink *sink)
{
    bool wanted[JM_MAX_GPUS] = {0};
    for (size_t i = 0; i < devices->count; i++)
        devices->items[i]->all_instances_wanted = false;
    for (char entry[128]; next_entry(&list, entry, sizeof entry);) {
        struct jm_gpu_device *device = find_named(devices, entry, sink);
        if (!device)
            continue;
        wanted[device->info.id] = wanted[jm_gpu_board_of(device)->info.id] = true;
        device->all_instances_wanted = jm_gpu_is_board(device);
    }
    for (size_t i = 0; i < devices->count; i++)
        wanted[i] |= jm_gpu_board_of(devices->items[i])->all_instances_wanted;
    keep_only(devices, wanted);
}
