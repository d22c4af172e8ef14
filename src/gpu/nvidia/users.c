#include "gpu/nvidia/users.h"

#include <stdlib.h>
#include <string.h>

#include "gpu/nvidia/device.h"

enum {
    HIGHEST_PID = 1 << 22 /* Linux's limit */
};

/* One of the driver's three lists of processes, in its old and new layout. */
struct lister {
    struct jm_nvml_device *handle;
    __typeof__((struct jm_nvml){0}.nvmlDeviceGetComputeRunningProcesses) v1;
    __typeof__((struct jm_nvml){0}.nvmlDeviceGetComputeRunningProcesses_v2) v2;
};

static enum jm_nvml_result fill_processes(const void *context, unsigned *count, void *entries)
{
    const struct lister *lister = context;
    return lister->v2 ? lister->v2(lister->handle, count, entries)
                      : JM_NVML_CALL(lister->v1, lister->handle, count, entries);
}

static int compare_pids(const void *a, const void *b)
{
    unsigned first = ((const struct jm_device_user *)a)->pid;
    unsigned second = ((const struct jm_device_user *)b)->pid;
    return (first > second) - (first < second);
}

struct jm_device_user *jm_users_find(const jm_device_users *users, unsigned pid)
{
    struct jm_device_user key = {.pid = pid};
    return users->count ? bsearch(&key, users->items, users->count, sizeof key, compare_pids)
                        : NULL;
}

struct jm_value jm_users_note(struct jm_device *device, enum jm_metric metric,
                              struct jm_gpu_reading reading)
{
    if (reading.reason)
        device->readings[metric] = reading;
    return reading.value;
}

static struct jm_value memory_value(struct jm_device *device, enum jm_metric metric,
                                    unsigned long long bytes)
{
    struct jm_gpu_reading reading = jm_nvml_integer(metric, bytes, 1);
    unsigned long long size = (unsigned long long)device->info.memory_bytes;
    if (jm_present(reading.value) && size && bytes > size)
        reading = jm_gpu_impossible();
    return jm_users_note(device, metric, reading);
}

static enum jm_nvml_result add_listed(struct jm_device *device, const struct lister *lister,
                                      bool via_mps)
{
    struct jm_driver_list *list = &device->users.list;
    enum jm_nvml_result result = jm_driver_list_read(list, fill_processes, lister);
    size_t stride = lister->v2 ? sizeof(struct jm_nvml_process) : sizeof(struct jm_nvml_process_v1);
    for (size_t i = 0; i < list->count; i++) {
        struct jm_nvml_process_v1 entry;
        memcpy(&entry, (const char *)list->room.items + i * stride, sizeof entry);
        if (entry.pid == 0 || entry.pid > HIGHEST_PID) {
            device->readings[JM_GPU_PROCESS_MEMORY] =
                jm_gpu_missing(JM_INVALID, "the driver lists an impossible pid");
            continue;
        }
        struct jm_device_user *user = JM_ARRAY_PUSH(&device->users.present);
        if (!user)
            return JM_NVML_ERROR_MEMORY;
        const struct jm_device_user *before = jm_users_find(&device->users.previous, entry.pid);
        *user = before ? *before : (struct jm_device_user){.pid = entry.pid};
        user->via_mps |= via_mps;
        user->values[JM_GPU_PROCESS_MEMORY] =
            memory_value(device, JM_GPU_PROCESS_MEMORY, entry.memory_bytes);
    }
    return result;
}

/* A process can be in two lists, each time with all of its memory. */
static void sort_and_merge(jm_device_users *users)
{
    if (users->count < 2)
        return;
    qsort(users->items, users->count, sizeof *users->items, compare_pids);
    struct jm_device_user *last = users->items;
    for (struct jm_device_user *user = last + 1; user < users->items + users->count; user++) {
        if (user->pid != last->pid) {
            *++last = *user;
            continue;
        }
        last->via_mps |= user->via_mps;
        if (user->values[JM_GPU_PROCESS_MEMORY].raw > last->values[JM_GPU_PROCESS_MEMORY].raw)
            last->values[JM_GPU_PROCESS_MEMORY] = user->values[JM_GPU_PROCESS_MEMORY];
    }
    users->count = (size_t)(last - users->items) + 1;
}

/* The third version of a list is a last resort, as some drivers got its layout wrong. */
#define LISTER(name)                                                                               \
    {                                                                                              \
        device->handle, nvml->name, nvml->name##_v2 ? nvml->name##_v2 : nvml->name##_v3            \
    }

/* The graphics and MPS lists are mostly empty, and while they are, they wait for a slow turn. */
static void list_users(struct jm_device *device, const struct jm_turn *turn)
{
    const struct jm_nvml *nvml = device->nvml;
    const struct lister listers[JM_USER_KINDS] = {
        [JM_USER_COMPUTE] = LISTER(nvmlDeviceGetComputeRunningProcesses),
        [JM_USER_GRAPHICS] = LISTER(nvmlDeviceGetGraphicsRunningProcesses),
        [JM_USER_MPS] = LISTER(nvmlDeviceGetMPSComputeRunningProcesses),
    };
    struct jm_gpu_users *users = &device->users;
    for (int kind = 0; kind < JM_USER_KINDS; kind++) {
        if (kind != JM_USER_COMPUTE && !turn->slow && !users->has_kind[kind])
            continue;
        enum jm_nvml_result result = add_listed(device, &listers[kind], kind == JM_USER_MPS);
        users->has_kind[kind] = users->list.count > 0;
        if (kind == JM_USER_COMPUTE && result != JM_NVML_SUCCESS)
            device->readings[JM_GPU_PROCESS_MEMORY] = jm_nvml_failure(result);
    }
    sort_and_merge(&users->present);
}

/* Returns whether the peak has risen. */
static bool read_peak(struct jm_device *device, struct jm_device_user *user)
{
    struct jm_nvml_accounting stats = {.peak_memory_bytes = ~0ULL};
    enum jm_nvml_result result =
        JM_NVML_CALL(device->nvml->nvmlDeviceGetAccountingStats, device->handle, user->pid, &stats);
    device->users.lacks_accounting = jm_nvml_refused(result);
    if (device->users.lacks_accounting)
        device->readings[JM_GPU_PROCESS_PEAK_MEMORY] =
            jm_gpu_missing(JM_UNSUPPORTED, "the driver's accounting mode is off");
    if (result != JM_NVML_SUCCESS)
        return false;
    struct jm_value *peak = &user->values[JM_GPU_PROCESS_PEAK_MEMORY];
    struct jm_value now = memory_value(device, JM_GPU_PROCESS_PEAK_MEMORY, stats.peak_memory_bytes);
    if (now.raw <= peak->raw)
        return false;
    *peak = now;
    return true;
}

static void read_peaks(struct jm_device *device, const struct jm_turn *turn)
{
    struct jm_gpu_users *users = &device->users;
    users->lacks_accounting = users->lacks_accounting && !turn->retry;
    for (size_t i = 0; i < users->present.count && !users->lacks_accounting; i++) {
        struct jm_device_user *user = &users->present.items[i];
        if (turn->slow || !jm_users_find(&users->previous, user->pid))
            read_peak(device, user);
        /* Until the next slow turn, what it holds now may be the best that is known. */
        struct jm_value *peak = &user->values[JM_GPU_PROCESS_PEAK_MEMORY];
        if (jm_present(*peak))
            peak->raw = JM_MAX(peak->raw, user->values[JM_GPU_PROCESS_MEMORY].raw);
    }
}

/* Accounting outlives a process, so a spike just before its end is not missed. */
static void read_final_peaks(struct jm_device *device)
{
    struct jm_gpu_users *users = &device->users;
    for (size_t i = 0; i < users->previous.count && !users->lacks_accounting; i++) {
        struct jm_device_user *user = &users->previous.items[i];
        user->departed = !jm_users_find(&users->present, user->pid) && read_peak(device, user);
    }
}

void jm_users_read(struct jm_device *device, const struct jm_turn *turn)
{
    struct jm_gpu_users *users = &device->users;
    jm_device_users spare = users->previous;
    users->previous = users->present;
    users->present = spare;
    users->present.count = 0;
    if (device->divided || device->lost)
        return;
    list_users(device, turn);
    read_peaks(device, turn);
    read_final_peaks(device);
}
