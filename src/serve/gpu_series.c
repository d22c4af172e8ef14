#include "serve/gpu_series.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#include "analysis/job.h"

void jm_gpu_series_take_event(struct jm_gpu_series *series, const struct jm_event *event)
{
    if (strcmp(event->kind, JM_EVENT_GPU_GAP) == 0)
        series->fresh = false;
    if (strcmp(event->kind, JM_EVENT_XID) == 0 && event->gpu >= 0 &&
        JM_ARRAY_EXTEND(&series->health, (size_t)event->gpu + 1)) {
        series->health.items[event->gpu].xids++;
        series->health.items[event->gpu].last_xid = event->code;
    }
}

static void take_tenants(struct jm_gpu_series *series, const struct jm_gpu_state *gpu)
{
    for (size_t i = 0; i < gpu->users.count; i++) {
        const struct jm_gpu_user *user = &gpu->users.items[i];
        const struct jm_process *process = &user->process->info;
        struct jm_gpu_tenant *tenant = JM_ARRAY_PUSH(&series->tenants);
        if (!tenant)
            return;
        *tenant = (struct jm_gpu_tenant){
            .gpu = gpu->info.id, .uid = process->uid, .pid = process->known ? process->pid : 0};
        JM_TEXT_SET(tenant->job_id, process->job_id);
        memcpy(tenant->values, user->values, sizeof tenant->values);
    }
}

/* A MIG instance that is no longer sampled has been removed, so it loses its labels too. */
static void take_gpu(struct jm_gpu_series *series, const struct jm_state *state, size_t id)
{
    const struct jm_gpu_state *gpu = &state->gpus.items[id];
    const struct jm_gpu_state *board = jm_state_gpu(state, gpu->info.parent);
    struct jm_prometheus_row *row = &series->rows.items[id];
    struct jm_gpu_health *health = &series->health.items[id];
    memset(row, 0, sizeof *row);
    health->up = false;
    if (!gpu->declared || (gpu->info.parent != JM_NONE && !gpu->sampled))
        return;
    health->reports_xids = !(board ? board : gpu)->info.no_xids;
    jm_labels_add(&row->labels, "uuid", gpu->info.uuid);
    jm_labels_add(&row->labels, "gpu", jm_gpu_label(&gpu->info).text);
    JM_FOR_EACH_METRIC (metric, JM_SCOPE_GPU) {
        row->values[metric] = gpu->readings[metric].value;
        health->up |= jm_present(row->values[metric]);
    }
    take_tenants(series, gpu);
}

static void withdraw(struct jm_gpu_series *series)
{
    series->fresh = false;
    series->tenants.count = 0;
    for (size_t id = 0; id < series->rows.count; id++) {
        memset(series->rows.items[id].values, 0, sizeof series->rows.items[id].values);
        series->health.items[id].up = false;
    }
}

void jm_gpu_series_update(struct jm_gpu_series *series, const struct jm_state *state,
                          int64_t stale_ms)
{
    bool sampled = false;
    for (size_t id = 0; id < state->gpus.count; id++)
        sampled |= state->gpus.items[id].sampled;
    if (sampled && JM_ARRAY_EXTEND(&series->health, state->gpus.count) &&
        JM_ARRAY_EXTEND(&series->rows, state->gpus.count)) {
        series->fresh = true;
        series->sampled_ms = state->time_ms;
        series->tenants.count = 0;
        for (size_t id = 0; id < state->gpus.count; id++)
            take_gpu(series, state, id);
    }
    if (!series->fresh || state->time_ms - series->sampled_ms > stale_ms)
        withdraw(series);
}

enum fact {
    INFO,
    UP,
    MEMORY,
    XIDS,
    LAST_XID,
    FACT_COUNT
};

static const struct jm_family facts[FACT_COUNT] = {
    [INFO] = {.name = "gpu_info", .help = "Always 1"},
    [UP] = {.name = "gpu_up", .help = "1 while the GPU gives fresh readings"},
    [MEMORY] = {.name = "gpu_mem_total_bytes", .help = "GPU memory installed"},
    [XIDS] = {.name = "gpu_xid_errors_total", .help = "XID errors that the driver reported"},
    [LAST_XID] = {.name = "gpu_last_xid", .help = "The code of the latest XID error"},
};

static void write_fact(struct jm_buffer *out, struct jm_family *family, enum fact fact,
                       struct jm_labels labels, const struct jm_gpu *gpu,
                       const struct jm_gpu_health *health)
{
    const int64_t missing = -1;
    const int64_t values[FACT_COUNT] = {
        [INFO] = 1,
        [UP] = health->up,
        [MEMORY] = gpu->memory_bytes ? gpu->memory_bytes : missing,
        [XIDS] = health->reports_xids ? health->xids : missing,
        [LAST_XID] = health->xids ? health->last_xid : missing,
    };
    if (fact == INFO) {
        jm_labels_add(&labels, "name", gpu->name);
        jm_labels_add(&labels, "driver", gpu->driver);
        jm_labels_add(&labels, "counters", gpu->counters);
    }
    if (values[fact] != missing)
        jm_prometheus_series(out, family, &labels, (double)values[fact]);
}

void jm_gpu_series_write(const struct jm_gpu_series *series, const struct jm_state *state,
                         struct jm_buffer *out)
{
    for (enum fact fact = 0; fact < FACT_COUNT; fact++) {
        struct jm_family family = facts[fact];
        for (size_t id = 0; id < series->rows.count; id++)
            if (*series->rows.items[id].labels.text)
                write_fact(out, &family, fact, series->rows.items[id].labels,
                           &state->gpus.items[id].info, &series->health.items[id]);
    }
    jm_prometheus_rows(out, "gpu_", JM_SCOPE_GPU, series->rows.items, series->rows.count);
}

bool jm_gpu_series_uses_counters(const struct jm_gpu_series *series, const struct jm_state *state,
                                 const char *tier, bool *up)
{
    bool used = false;
    *up = true;
    for (size_t id = 0; id < series->rows.count; id++) {
        const struct jm_prometheus_row *row = &series->rows.items[id];
        if (!*row->labels.text || strcmp(state->gpus.items[id].info.counters, tier) != 0 ||
            jm_gpu_has_instances(state, (int)id))
            continue;
        used = true;
        *up &= jm_present(row->values[JM_GPU_SM_ACTIVE]);
    }
    return used;
}

void jm_gpu_series_free(struct jm_gpu_series *series)
{
    free(series->rows.items);
    free(series->health.items);
    free(series->tenants.items);
}
