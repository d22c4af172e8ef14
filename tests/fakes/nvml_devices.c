/* The fake NVML: starting it, naming its devices, and their events. */
#include <string.h>

#include "nvml_fake.h"

enum {
    UNINITIALIZED = 1
};

static struct jm_nvml_device devices[MAX_BOARDS][1 + MAX_INSTANCES];
static bool initialised;

struct jm_nvml_device *handle_of(unsigned board, int instance)
{
    return &devices[board][instance + 1];
}

static json_t *boards(void)
{
    return json_object_get(scenario(), "gpus");
}

json_t *card_of(const struct jm_nvml_device *device)
{
    json_t *card = json_array_get(boards(), device->board);
    if (device->instance >= 0)
        card = json_array_get(setting(card, "mig"), (size_t)device->instance);
    return json_is_object(card) ? card : NULL;
}

enum jm_nvml_result enter(const char *name, const struct jm_nvml_device *device)
{
    log_call(name);
    int error = play_fault(scenario(), name);
    if (error || !initialised)
        return error ? error : UNINITIALIZED;
    if (!device)
        return JM_NVML_SUCCESS;
    if (number_or(json_array_get(boards(), device->board), "lost", 0) != 0)
        return JM_NVML_ERROR_GPU_IS_LOST;
    json_t *card = card_of(device);
    return card ? play_fault(card, name) : JM_NVML_ERROR_INVALID_ARGUMENT;
}

static enum jm_nvml_result initialise(void)
{
    for (unsigned board = 0; board < MAX_BOARDS; board++)
        for (int instance = -1; instance < MAX_INSTANCES; instance++)
            *handle_of(board, instance) = (struct jm_nvml_device){board, instance};
    scenario_time();
    log_call("nvmlInit_v2");
    int error =
        scenario() ? play_fault(scenario(), "nvmlInit_v2") : JM_NVML_ERROR_DRIVER_NOT_LOADED;
    initialised = !error;
    return error;
}

enum jm_nvml_result nvmlInit_v2(void)
{
    return initialise();
}

EXPORT enum jm_nvml_result nvmlInitWithFlags(unsigned flags)
{
    (void)flags;
    return initialise();
}

EXPORT enum jm_nvml_result nvmlShutdown(void)
{
    return enter(__func__, NULL);
}

EXPORT const char *nvmlErrorString(enum jm_nvml_result result)
{
    return result == JM_NVML_SUCCESS ? "Success" : "Simulated error";
}

static enum jm_nvml_result read_text(const json_t *owner, const char *key, char *text,
                                     unsigned size)
{
    json_t *value = setting(owner, key);
    if (!json_is_string(value))
        return JM_NVML_ERROR_UNKNOWN;
    copy_text(value, text, size);
    return JM_NVML_SUCCESS;
}

enum jm_nvml_result nvmlSystemGetDriverVersion(char *text, unsigned size)
{
    ENTER(NULL);
    return read_text(scenario(), "version", text, size);
}

enum jm_nvml_result nvmlDeviceGetCount_v2(unsigned *count)
{
    ENTER(NULL);
    *count = (unsigned)number_or(scenario(), "count", (double)json_array_size(boards()));
    return JM_NVML_SUCCESS;
}

enum jm_nvml_result nvmlDeviceGetHandleByIndex_v2(unsigned index, struct jm_nvml_device **device)
{
    if (index >= MAX_BOARDS)
        return JM_NVML_ERROR_INVALID_ARGUMENT;
    ENTER(handle_of(index, -1));
    *device = handle_of(index, -1);
    return JM_NVML_SUCCESS;
}

EXPORT enum jm_nvml_result nvmlDeviceGetHandleByUUID(const char *uuid,
                                                     struct jm_nvml_device **device)
{
    ENTER(NULL);
    for (unsigned board = 0; board < MAX_BOARDS; board++) {
        *device = handle_of(board, -1);
        const char *own = json_string_value(setting(card_of(*device), "uuid"));
        if (own && strcmp(own, uuid) == 0)
            return JM_NVML_SUCCESS;
    }
    return JM_NVML_ERROR_NOT_FOUND;
}

EXPORT enum jm_nvml_result nvmlDeviceGetIndex(struct jm_nvml_device *device, unsigned *index)
{
    ENTER(device);
    *index = device->board;
    return JM_NVML_SUCCESS;
}

enum jm_nvml_result nvmlDeviceGetUUID(struct jm_nvml_device *device, char *text, unsigned size)
{
    ENTER(device);
    return read_text(card_of(device), "uuid", text, size);
}

enum jm_nvml_result nvmlDeviceGetName(struct jm_nvml_device *device, char *text, unsigned size)
{
    ENTER(device);
    return read_text(card_of(device), "name", text, size);
}

enum jm_nvml_result nvmlDeviceGetCudaComputeCapability(struct jm_nvml_device *device, int *major,
                                                       int *minor)
{
    ENTER(device);
    double capability;
    int error = number(card_of(device), "compute_capability", &capability);
    *major = (int)capability / 10;
    *minor = (int)capability % 10;
    return error;
}

enum jm_nvml_result nvmlEventSetCreate(struct jm_nvml_event_set **set)
{
    ENTER(NULL);
    *set = (struct jm_nvml_event_set *)devices;
    return JM_NVML_SUCCESS;
}

enum jm_nvml_result nvmlDeviceRegisterEvents(struct jm_nvml_device *device,
                                             unsigned long long types,
                                             struct jm_nvml_event_set *set)
{
    ENTER(device);
    if (!set || device->instance >= 0)
        return JM_NVML_ERROR_INVALID_ARGUMENT;
    device->registered = types & JM_NVML_EVENT_TYPE_XID;
    return JM_NVML_SUCCESS;
}

/* An entry of "xids" is [time, code] or [time, code, GPU instance]. */
enum jm_nvml_result next_event(const char *name, struct jm_nvml_event *event, unsigned timeout_ms)
{
    enum jm_nvml_result entered = enter(name, NULL);
    if (entered != JM_NVML_SUCCESS)
        return entered;
    for (unsigned board = 0; board < MAX_BOARDS; board++) {
        struct jm_nvml_device *device = &devices[board][0];
        if (!device->registered)
            continue;
        json_t *xid = json_array_get(json_object_get(card_of(device), "xids"), device->xids_sent);
        if (!xid || json_number_value(json_array_get(xid, 0)) > scenario_time())
            continue;
        device->xids_sent++;
        json_t *instance = json_array_get(xid, 2);
        *event = (struct jm_nvml_event){
            device, JM_NVML_EVENT_TYPE_XID,
            (unsigned long long)(long long)json_number_value(json_array_get(xid, 1)),
            instance ? (unsigned)json_number_value(instance) : ~0U, ~0U};
        return JM_NVML_SUCCESS;
    }
    if (timeout_ms > 0) {
        log_call("blocked");
        sleep_for(timeout_ms / 1e3);
    }
    return JM_NVML_ERROR_TIMEOUT;
}

/* The first version's event ends before the instance ids. */
enum jm_nvml_result nvmlEventSetWait(struct jm_nvml_event_set *set, struct jm_nvml_event *event,
                                     unsigned timeout_ms)
{
    struct jm_nvml_event whole = {0};
    enum jm_nvml_result result =
        set ? next_event(__func__, &whole, timeout_ms) : JM_NVML_ERROR_INVALID_ARGUMENT;
    event->device = whole.device;
    event->type = whole.type;
    event->xid = whole.xid;
    return result;
}
