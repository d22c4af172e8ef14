#include "gpu/nvidia/news.h"

#include <string.h>

#include "base/text.h"

static void send_declaration(struct jm_device *device, struct jm_sink *sink)
{
    const struct jm_gpu *told = &device->told.info;
    if (device->told.declared && told->memory_bytes == device->info.memory_bytes &&
        strcmp(told->counters, device->info.counters) == 0)
        return;
    device->told.declared = true;
    device->told.info = device->info;
    jm_emit(sink, JM_RECORD_GPU, &device->info);
}

static void send_reasons(struct jm_device *device, struct jm_sink *sink)
{
    for (enum jm_metric metric = 0; metric < JM_GPU_METRICS_END; metric++) {
        const char *reason = device->readings[metric].reason;
        if (!reason || reason == device->told.reasons[metric])
            continue;
        device->told.reasons[metric] = reason;
        jm_emit_note(sink, JM_RECORD_MISSING, metric, device->info.id, reason);
    }
}

/* Each metric is told once, so that a driver full of faults cannot flood the recording. */
static void send_bad_readings(struct jm_device *device, int64_t time_ms, struct jm_sink *sink)
{
    enum jm_metric first = 0;
    int count = 0;
    for (enum jm_metric metric = 0; metric < JM_GPU_METRICS_END; metric++) {
        if (device->readings[metric].value.status != JM_INVALID || device->told.bad[metric])
            continue;
        device->told.bad[metric] = true;
        /* The device's own metrics say more than its processes'. */
        if (count++ == 0 || first < JM_GPU_PROCESS_METRICS_END)
            first = metric;
    }
    if (count == 0)
        return;
    char others[32] = "", message[sizeof((struct jm_event){0}).message];
    if (count > 1)
        jm_text_format(others, sizeof others, " and %d more", count - 1);
    jm_text_format(message, sizeof message, "%s%s%s left out: %s",
                   first < JM_GPU_PROCESS_METRICS_END ? "a process's " : "", jm_metrics[first].name,
                   others, device->readings[first].reason);
    jm_emit_event(sink, time_ms, JM_EVENT_BAD_READING, device->info.id, JM_NONE, message);
}

static void send_loss(struct jm_device *device, int64_t time_ms, struct jm_sink *sink)
{
    if (device->lost && !device->told.lost && !device->board)
        jm_emit_event(sink, time_ms, JM_EVENT_GPU_LOST, device->info.id, JM_NONE,
                      "the GPU no longer answers the driver, and may have fallen off the bus; "
                      "ask the admin to reset it");
    device->told.lost = device->lost;
}

static bool was_told(const struct jm_inventory *inventory,
                     const struct jm_counters_problem *problem)
{
    for (size_t i = 0; i < inventory->devices.count; i++)
        if (inventory->devices.items[i]->told.counters_problem == problem)
            return true;
    return false;
}

/* A problem that several devices have at once is told once. */
static void send_counters_problem(const struct jm_inventory *inventory, struct jm_device *device,
                                  int64_t time_ms, struct jm_sink *sink)
{
    const struct jm_counters_problem *problem = device->counters_problem;
    if (problem && !was_told(inventory, problem)) {
        const char *name = (device->board ? device->board : device)->info.name;
        char message[sizeof((struct jm_event){0}).message];
        jm_text_format(message, sizeof message, "SM and tensor activity on %s: %s; %s",
                       name[0] ? name : "the GPU", problem->reason, problem->advice);
        bool had_counters = device->info.counters[0];
        jm_emit_event(sink, time_ms, JM_EVENT_COUNTERS, JM_NONE, had_counters, message);
    }
    device->told.counters_problem = problem;
}

void jm_news_send(const struct jm_inventory *inventory, int64_t time_ms, struct jm_sink *sink)
{
    struct jm_device *const *devices = inventory->devices.items;
    size_t count = inventory->devices.count;
    for (size_t i = 0; i < count; i++)
        send_declaration(devices[i], sink);
    for (size_t i = 0; i < count; i++)
        send_reasons(devices[i], sink);
    for (size_t i = 0; i < count; i++) {
        send_loss(devices[i], time_ms, sink);
        send_bad_readings(devices[i], time_ms, sink);
        send_counters_problem(inventory, devices[i], time_ms, sink);
    }
}

static void send_device(const struct jm_device *device, struct jm_sink *sink)
{
    struct jm_sample sample;
    jm_sample_start(&sample, JM_SCOPE_GPU, device->info.id, JM_NONE);
    JM_FOR_EACH_METRIC (metric, JM_SCOPE_GPU)
        sample.values[metric] = device->readings[metric].value;
    jm_emit(sink, JM_RECORD_SAMPLE, &sample);
}

static void send_users(const struct jm_device *device, struct jm_sink *sink)
{
    const struct jm_gpu_users *users = &device->users;
    struct jm_sample sample;
    for (size_t i = 0; i < users->present.count; i++) {
        const struct jm_device_user *user = &users->present.items[i];
        jm_sample_start(&sample, JM_SCOPE_GPU_PROCESS, device->info.id, (int)user->pid);
        memcpy(sample.values, user->values, sizeof user->values);
        jm_emit(sink, JM_RECORD_SAMPLE, &sample);
    }
    for (size_t i = 0; i < users->previous.count; i++) {
        const struct jm_device_user *user = &users->previous.items[i];
        if (!user->departed)
            continue;
        jm_sample_start(&sample, JM_SCOPE_GPU_PROCESS, device->info.id, (int)user->pid);
        sample.values[JM_GPU_PROCESS_PEAK_MEMORY] = user->values[JM_GPU_PROCESS_PEAK_MEMORY];
        jm_emit(sink, JM_RECORD_SAMPLE, &sample);
    }
}

void jm_news_send_tick(const struct jm_inventory *inventory, int64_t time_ms, struct jm_sink *sink)
{
    struct jm_device *const *devices = inventory->devices.items;
    jm_emit(sink, JM_RECORD_TICK, &time_ms);
    for (size_t i = 0; i < inventory->devices.count; i++)
        if (!devices[i]->removed)
            send_device(devices[i], sink);
    for (size_t i = 0; i < inventory->devices.count; i++)
        if (!devices[i]->removed)
            send_users(devices[i], sink);
    jm_emit(sink, JM_RECORD_TICK_END, NULL);
}
