#include "gpu/users.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "gpu/device.h"

enum {
    HIGHEST_PID = 1 << 22, /* Linux's limit */
    FIRST_ROOM = 128,
    MOST_ATTEMPTS = 6,
    /* Early 535 drivers wrote 32 bytes for each entry where 24 were agreed. */
    WORDS_PER_ENTRY = 5
};

/* The driver samples utilisation at least this often. */
#define SAMPLE_PERIOD_NS JM_NS_PER_S

/* One of the driver's lists of variable length. */
struct list {
    enum jm_nvml_result (*fill)(const struct jm_device *device, const struct list *list,
                                unsigned *count, void *entries);
    __typeof__((struct jm_nvml){0}.nvmlDeviceGetComputeRunningProcesses) v1;
    __typeof__((struct jm_nvml){0}.nvmlDeviceGetComputeRunningProcesses_v2) v2;
};

/* Reads a list into `scratch`, however much it grows between one call and the next. */
static enum jm_nvml_result fetch(struct jm_device *device, const struct list *list, size_t *count)
{
    struct jm_gpu_users *users = &device->users;
    size_t room = JM_MAX(users->scratch.count / WORDS_PER_ENTRY, FIRST_ROOM);
    *count = 0;
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        if (!JM_ARRAY_EXTEND(&users->scratch, room * WORDS_PER_ENTRY))
            return JM_NVML_ERROR_MEMORY;
        memset(users->scratch.items, 0, users->scratch.count * sizeof *users->scratch.items);
        unsigned claimed = (unsigned)room;
        enum jm_nvml_result result = list->fill(device, list, &claimed, users->scratch.items);
        if (result == JM_NVML_SUCCESS)
            *count = JM_MIN(claimed, room);
        if (result != JM_NVML_ERROR_INSUFFICIENT_SIZE || room == JM_MAX_LIVE_PROCESSES)
            return result;
        room = JM_MIN(2 * JM_MAX((size_t)claimed, room), JM_MAX_LIVE_PROCESSES);
    }
    return JM_NVML_ERROR_INSUFFICIENT_SIZE;
}

static enum jm_nvml_result fill_processes(const struct jm_device *device, const struct list *list,
                                          unsigned *count, void *entries)
{
    return list->v2 ? list->v2(device->handle, count, entries)
                    : JM_NVML_CALL(list->v1, device->handle, count, entries);
}

static enum jm_nvml_result fill_samples(const struct jm_device *device, const struct list *list,
                                        unsigned *count, void *entries)
{
    (void)list;
    return JM_NVML_CALL(device->nvml->nvmlDeviceGetProcessUtilization, device->handle, entries,
                        count, device->users.sampled_us);
}

static bool is_pid(unsigned pid)
{
    return pid > 0 && pid <= HIGHEST_PID;
}

static int compare_pids(const void *a, const void *b)
{
    return ((const struct jm_device_user *)a)->pid - ((const struct jm_device_user *)b)->pid;
}

static struct jm_device_user *find(const jm_device_users *users, int pid)
{
    struct jm_device_user key = {.pid = pid};
    return users->count ? bsearch(&key, users->items, users->count, sizeof key, compare_pids)
                        : NULL;
}

/* Returns the value, and notes for the whole device why it is missing. */
static struct jm_value noted(struct jm_device *device, enum jm_metric metric,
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
    return noted(device, metric, reading);
}

static enum jm_nvml_result add_listed(struct jm_device *device, const struct list *list)
{
    size_t count;
    enum jm_nvml_result result = fetch(device, list, &count);
    size_t stride = list->v2 ? sizeof(struct jm_nvml_process) : sizeof(struct jm_nvml_process_v1);
    for (size_t i = 0; i < count; i++) {
        struct jm_nvml_process_v1 entry;
        memcpy(&entry, (const char *)device->users.scratch.items + i * stride, sizeof entry);
        if (!is_pid(entry.pid)) {
            device->readings[JM_GPU_PROCESS_MEMORY] =
                jm_gpu_missing(JM_INVALID, "the driver lists an impossible pid");
            continue;
        }
        struct jm_device_user *user = JM_ARRAY_PUSH(&device->users.present);
        if (!user)
            return JM_NVML_ERROR_MEMORY;
        *user = (struct jm_device_user){.pid = (int)entry.pid};
        user->values[JM_GPU_PROCESS_MEMORY] =
            memory_value(device, JM_GPU_PROCESS_MEMORY, entry.memory_bytes);
    }
    return result;
}

/* A process that both computes and draws is in two lists, each time with all of its memory. */
static void sort_and_merge(jm_device_users *users)
{
    if (users->count < 2)
        return;
    qsort(users->items, users->count, sizeof *users->items, compare_pids);
    size_t last = 0;
    for (size_t i = 1; i < users->count; i++) {
        struct jm_value memory = users->items[i].values[JM_GPU_PROCESS_MEMORY];
        if (users->items[i].pid != users->items[last].pid)
            users->items[++last] = users->items[i];
        else if (memory.raw > users->items[last].values[JM_GPU_PROCESS_MEMORY].raw)
            users->items[last] = users->items[i];
    }
    users->count = last + 1;
}

/* The third version of a list is a last resort, as some drivers got its layout wrong. */
#define LIST(name)                                                                                 \
    {                                                                                              \
        fill_processes, nvml->name, nvml->name##_v2 ? nvml->name##_v2 : nvml->name##_v3            \
    }

/* The graphics and MPS lists are mostly empty, and while they are, they wait for a slow turn. */
static void list_users(struct jm_device *device, const struct jm_turn *turn)
{
    const struct jm_nvml *nvml = device->nvml;
    const struct list lists[] = {LIST(nvmlDeviceGetComputeRunningProcesses),
                                 LIST(nvmlDeviceGetGraphicsRunningProcesses),
                                 LIST(nvmlDeviceGetMPSComputeRunningProcesses)};
    struct jm_gpu_users *users = &device->users;
    for (size_t i = 0; i < JM_COUNT_OF(lists); i++) {
        if (i > 0 && !turn->slow && !users->list_in_use[i])
            continue;
        size_t before = users->present.count;
        enum jm_nvml_result result = add_listed(device, &lists[i]);
        users->list_in_use[i] = users->present.count > before;
        if (i == 0 && result != JM_NVML_SUCCESS)
            device->readings[JM_GPU_PROCESS_MEMORY] = jm_nvml_failure(result);
    }
    sort_and_merge(&users->present);
}

static void carry_over(struct jm_gpu_users *users)
{
    for (size_t i = 0; i < users->present.count; i++) {
        struct jm_device_user *user = &users->present.items[i];
        const struct jm_device_user *before = find(&users->previous, user->pid);
        if (!before)
            continue;
        struct jm_value memory = user->values[JM_GPU_PROCESS_MEMORY];
        *user = *before;
        user->values[JM_GPU_PROCESS_MEMORY] = memory;
    }
}

static int compare_samples(const void *a, const void *b)
{
    unsigned first = ((const struct jm_nvml_process_sample *)a)->pid;
    unsigned second = ((const struct jm_nvml_process_sample *)b)->pid;
    return (first > second) - (first < second);
}

static void set_utilization(struct jm_device *device, struct jm_device_user *user,
                            struct jm_gpu_reading sm, struct jm_gpu_reading memory)
{
    user->values[JM_GPU_PROCESS_SM_UTIL] = noted(device, JM_GPU_PROCESS_SM_UTIL, sm);
    user->values[JM_GPU_PROCESS_MEM_UTIL] = noted(device, JM_GPU_PROCESS_MEM_UTIL, memory);
}

static struct jm_gpu_reading mean_share(enum jm_metric metric, double sum, unsigned highest,
                                        size_t count)
{
    return highest > 100 ? jm_gpu_impossible()
                         : jm_gpu_number(metric, count ? sum / (double)count : 0);
}

/* A process that has no sample, where others have, was idle. */
static void apply_samples(struct jm_device *device, struct jm_nvml_process_sample *samples,
                          size_t count, int64_t now_ns)
{
    qsort(samples, count, sizeof *samples, compare_samples);
    size_t next = 0;
    for (size_t i = 0; i < device->users.present.count; i++) {
        struct jm_device_user *user = &device->users.present.items[i];
        double sm_sum = 0, memory_sum = 0;
        unsigned sm_highest = 0, memory_highest = 0;
        size_t own = 0;
        for (; next < count && samples[next].pid <= (unsigned)user->pid; next++) {
            if (samples[next].pid != (unsigned)user->pid)
                continue;
            own++;
            sm_sum += samples[next].sm;
            memory_sum += samples[next].memory;
            sm_highest = JM_MAX(sm_highest, samples[next].sm);
            memory_highest = JM_MAX(memory_highest, samples[next].memory);
        }
        set_utilization(device, user, mean_share(JM_GPU_PROCESS_SM_UTIL, sm_sum, sm_highest, own),
                        mean_share(JM_GPU_PROCESS_MEM_UTIL, memory_sum, memory_highest, own));
        user->utilization_ns = now_ns;
    }
}

/* Sample times are the wall clock's, which can jump, and the driver's can be nonsense. */
static void advance_window(struct jm_gpu_users *users, const struct jm_nvml_process_sample *samples,
                           size_t count)
{
    unsigned long long now_us = (unsigned long long)(jm_clock_ns(CLOCK_REALTIME) / JM_NS_PER_US);
    unsigned long long newest_us = now_us - SAMPLE_PERIOD_NS / JM_NS_PER_US;
    if (users->sampled_us <= now_us)
        newest_us = JM_MAX(newest_us, users->sampled_us);
    for (size_t i = 0; i < count; i++)
        newest_us = JM_MAX(newest_us, JM_MIN(samples[i].time_us, now_us));
    users->sampled_us = newest_us;
}

/*
 * No samples can mean that all are idle, that the driver's period is not over, or that it keeps
 * none. Only on an idle device is that 0%; otherwise the last value stands for one period.
 */
static void read_utilization(struct jm_device *device, const struct jm_turn *turn)
{
    struct jm_gpu_users *users = &device->users;
    size_t count = 0;
    enum jm_nvml_result result = JM_NVML_ERROR_NOT_SUPPORTED;
    if (!device->board)
        result = fetch(device, &(struct list){.fill = fill_samples}, &count);
    struct jm_nvml_process_sample *samples = (void *)users->scratch.items;
    advance_window(users, samples, count);
    bool answered = result == JM_NVML_SUCCESS || result == JM_NVML_ERROR_NOT_FOUND;
    struct jm_value util = device->readings[JM_GPU_UTIL].value;
    bool accounted_for = answered && jm_present(util) && util.raw == 0;
    for (size_t i = 0; i < count; i++)
        accounted_for =
            accounted_for || (is_pid(samples[i].pid) && samples[i].sm > 0 && samples[i].sm <= 100);
    if (accounted_for) {
        apply_samples(device, samples, count, turn->now_ns);
        return;
    }
    struct jm_gpu_reading missing =
        device->board ? jm_gpu_missing(JM_UNSUPPORTED, JM_REASON_NOT_UNDER_MIG)
        : answered    ? jm_gpu_missing(JM_STALE, "the driver does not say which process is busy")
                      : jm_nvml_failure(result);
    for (size_t i = 0; i < users->present.count; i++) {
        struct jm_device_user *user = &users->present.items[i];
        if (!answered || turn->now_ns - user->utilization_ns > SAMPLE_PERIOD_NS)
            set_utilization(device, user, missing, missing);
    }
}

/* Returns whether the peak has risen. */
static bool read_peak(struct jm_device *device, struct jm_device_user *user)
{
    struct jm_nvml_accounting stats = {.peak_memory_bytes = ~0ULL};
    enum jm_nvml_result result = JM_NVML_CALL(device->nvml->nvmlDeviceGetAccountingStats,
                                              device->handle, (unsigned)user->pid, &stats);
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
        if (turn->slow || !find(&users->previous, user->pid))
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
        user->departed = !find(&users->present, user->pid) && read_peak(device, user);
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
    carry_over(users);
    if (users->present.count == 0 || users->sampled_us == 0)
        advance_window(users, NULL, 0);
    if (users->present.count > 0)
        read_utilization(device, turn);
    read_peaks(device, turn);
    read_final_peaks(device);
}
