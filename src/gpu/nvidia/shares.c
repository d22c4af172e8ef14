#include "gpu/nvidia/shares.h"

#include <math.h>
#include <stdlib.h>

#include "base/clock.h"

/* The driver samples utilisation at least this often. */
#define SAMPLE_PERIOD_NS JM_NS_PER_S

typedef struct jm_nvml_process_sample sample;

static enum jm_nvml_result fill_samples(const void *context, unsigned *count, void *entries)
{
    const struct jm_device *device = context;
    return JM_NVML_CALL(device->nvml->nvmlDeviceGetProcessUtilization, device->handle, entries,
                        count, device->users.sampled_us);
}

/* Sample times are the wall clock's, which can jump, and the driver's can be nonsense. */
static void advance_window(struct jm_gpu_users *users, const sample *samples, size_t count)
{
    unsigned long long now_us = (unsigned long long)(jm_clock_ns(CLOCK_REALTIME) / JM_NS_PER_US);
    unsigned long long newest_us = now_us - SAMPLE_PERIOD_NS / JM_NS_PER_US;
    if (users->sampled_us <= now_us)
        newest_us = JM_MAX(newest_us, users->sampled_us);
    for (size_t i = 0; i < count; i++)
        newest_us = JM_MAX(newest_us, JM_MIN(samples[i].time_us, now_us));
    users->sampled_us = newest_us;
}

static int compare_samples(const void *a, const void *b)
{
    unsigned first = ((const sample *)a)->pid, second = ((const sample *)b)->pid;
    return (first > second) - (first < second);
}

/* In a container the samples may have the host's pids, and then they say nothing of ours. */
static bool shows_a_busy_user(const struct jm_gpu_users *users, const sample *samples, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (samples[i].sm > 0 && samples[i].sm <= 100 &&
            jm_users_find(&users->present, samples[i].pid))
            return true;
    return false;
}

static void set_shares(struct jm_device *device, struct jm_device_user *user,
                       struct jm_gpu_reading sm, struct jm_gpu_reading memory)
{
    user->values[JM_GPU_PROCESS_SM_UTIL] = jm_users_note(device, JM_GPU_PROCESS_SM_UTIL, sm);
    user->values[JM_GPU_PROCESS_MEM_UTIL] = jm_users_note(device, JM_GPU_PROCESS_MEM_UTIL, memory);
}

/* The mean of a process's samples, which is 0% for none. */
static void set_means(struct jm_device *device, struct jm_device_user *user, const sample *own,
                      size_t count)
{
    double sm = 0, memory = 0;
    for (size_t i = 0; i < count; i++) {
        sm += own[i].sm <= 100 ? own[i].sm / (double)count : NAN;
        memory += own[i].memory <= 100 ? own[i].memory / (double)count : NAN;
    }
    set_shares(device, user, jm_gpu_number(JM_GPU_PROCESS_SM_UTIL, sm),
               jm_gpu_number(JM_GPU_PROCESS_MEM_UTIL, memory));
}

/*
 * Having no sample can mean that a process is idle, that the driver's period is not over, or that
 * its work goes under another pid, as an MPS client's does. So it is 0% only on an idle device or
 * beside a busy process; otherwise the last value stands for one period.
 */
static void apply_samples(struct jm_device *device, sample *samples, size_t count, int64_t now_ns)
{
    struct jm_gpu_reading unknown =
        jm_gpu_missing(JM_STALE, "the driver does not say which process is busy");
    struct jm_value util = device->readings[JM_GPU_UTIL].value;
    bool all_idle = jm_present(util) && util.raw == 0;
    bool one_busy = shows_a_busy_user(&device->users, samples, count);
    qsort(samples, count, sizeof *samples, compare_samples);
    for (size_t i = 0, end = 0; i < device->users.present.count; i++) {
        struct jm_device_user *user = &device->users.present.items[i];
        size_t first = end;
        bool worked = false;
        for (; end < count && samples[end].pid <= user->pid; end++) {
            first += samples[end].pid != user->pid;
            worked |= samples[end].pid == user->pid && samples[end].sm > 0;
        }
        if (worked || all_idle || (one_busy && !user->via_mps)) {
            set_means(device, user, samples + first, end - first);
            user->sampled_ns = now_ns;
        } else if (now_ns - user->sampled_ns > SAMPLE_PERIOD_NS) {
            set_shares(device, user, unknown, unknown);
        }
    }
}

void jm_shares_read(struct jm_device *device, int64_t now_ns)
{
    struct jm_gpu_users *users = &device->users;
    if (users->present.count == 0 || users->sampled_us == 0)
        advance_window(users, NULL, 0);
    if (users->present.count == 0)
        return;
    struct jm_gpu_reading missing = jm_gpu_missing(JM_UNSUPPORTED, JM_REASON_NOT_UNDER_MIG);
    if (!device->board) {
        enum jm_nvml_result result = jm_driver_list_read(&users->list, fill_samples, device);
        sample *samples = (void *)users->list.room.items;
        advance_window(users, samples, users->list.count);
        if (result == JM_NVML_SUCCESS || result == JM_NVML_ERROR_NOT_FOUND) {
            apply_samples(device, samples, users->list.count, now_ns);
            return;
        }
        missing = jm_nvml_failure(result);
    }
    for (size_t i = 0; i < users->present.count; i++)
        set_shares(device, &users->present.items[i], missing, missing);
}
