#include "gpu/nvidia/xids.h"

enum {
    MOST_IN_A_TICK = 32, /* a failing card can raise them without end; the rest wait their turn */
    HIGHEST_XID = 9999
};

struct jm_nvml_event_set *jm_xids_open(const struct jm_inventory *inventory)
{
    const struct jm_nvml *nvml = &inventory->nvml;
    struct jm_nvml_event_set *set = NULL;
    bool created = JM_NVML_CALL(nvml->nvmlEventSetCreate, &set) == JM_NVML_SUCCESS;
    bool any = false;
    for (size_t i = 0; i < inventory->board_count; i++) {
        struct jm_device *board = inventory->devices.items[i];
        board->info.no_xids = !created || !board->handle ||
                              JM_NVML_CALL(nvml->nvmlDeviceRegisterEvents, board->handle,
                                           JM_NVML_EVENT_TYPE_XID, set) != JM_NVML_SUCCESS;
        any |= !board->info.no_xids;
    }
    return any ? set : NULL;
}

/* The instance that the event is about, else its board; NULL if it is about none of ours. */
static const struct jm_device *device_of(const struct jm_inventory *inventory,
                                         const struct jm_nvml_event *event)
{
    const struct jm_device *board = NULL;
    bool about_instance = event->gpu_instance != ~0U;
    for (size_t i = 0; i < inventory->devices.count; i++) {
        const struct jm_device *device = inventory->devices.items[i];
        if (!device->board && device->handle && device->handle == event->device)
            board = device;
        else if (board && device->board == board && !device->removed && about_instance &&
                 device->gpu_instance == event->gpu_instance)
            return device;
    }
    return board && about_instance && board->divided && !board->all_wanted ? NULL : board;
}

void jm_xids_send(struct jm_nvml_event_set *set, const struct jm_inventory *inventory,
                  int64_t time_ms, struct jm_sink *sink)
{
    const struct jm_nvml *nvml = &inventory->nvml;
    __typeof__(nvml->nvmlEventSetWait) wait =
        nvml->nvmlEventSetWait_v2 ? nvml->nvmlEventSetWait_v2 : nvml->nvmlEventSetWait;
    for (int i = 0; set && i < MOST_IN_A_TICK; i++) {
        struct jm_nvml_event event = {.gpu_instance = ~0U};
        if (JM_NVML_CALL(wait, set, &event, 0) != JM_NVML_SUCCESS)
            return;
        const struct jm_device *device = device_of(inventory, &event);
        if (device && (event.type & JM_NVML_EVENT_TYPE_XID) && event.xid > 0 &&
            event.xid <= HIGHEST_XID)
            jm_emit_event(sink, time_ms, JM_EVENT_XID, device->info.id, (int64_t)event.xid, "");
    }
}
