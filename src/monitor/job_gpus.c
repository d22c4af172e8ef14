#include "monitor/job_gpus.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FOR_EACH_GPU(gpu, list)                                                                    \
    for (struct jm_known_gpu * (gpu) = (list)->gpus.items;                                         \
         (gpu) && (gpu) < (list)->gpus.items + (list)->gpus.count; (gpu)++)

static bool is_same_device(const struct jm_gpu *a, const struct jm_gpu *b)
{
    if (strcmp(a->vendor, b->vendor) != 0)
        return false;
    if (*a->uuid && *b->uuid)
        return strcmp(a->uuid, b->uuid) == 0;
    return a->index == b->index && a->mig == b->mig;
}

int jm_job_gpus_take(struct jm_job_gpus *gpus, const struct jm_gpu *gpu)
{
    size_t id = 0;
    while (id < gpus->gpus.count && !is_same_device(&gpus->gpus.items[id].info, gpu))
        id++;
    if (id >= JM_MAX_GPUS || !JM_ARRAY_EXTEND(&gpus->gpus, id + 1))
        return JM_NONE;
    struct jm_known_gpu *known = &gpus->gpus.items[id];
    /* A GPU that was lost cannot tell a new worker who it is. */
    if (*gpu->uuid || !*known->info.uuid) {
        known->info = *gpu;
        known->info.id = (int)id;
        gpus->changed = known->undeclared = true;
    }
    return (int)id;
}

void jm_job_gpus_note_use(struct jm_job_gpus *gpus, int id, bool by_job)
{
    assert(id >= 0 && (size_t)id < gpus->gpus.count);
    bool *used = by_job ? &gpus->gpus.items[id].used : &gpus->gpus.items[id].used_by_others;
    gpus->changed |= !*used;
    *used = true;
}

void jm_job_gpus_share(struct jm_job_gpus *gpus)
{
    gpus->changed |= !gpus->shared;
    gpus->shared = true;
}

static size_t count_entries(const char *list)
{
    size_t count = *list != '\0';
    for (; *list; list++)
        count += *list == ',';
    return count;
}

/*
 * Under device limits a job's GPUs are numbered from 0, so to an observer outside the job its
 * indices name a neighbour's. The scheduler's list is right, unless it holds GPUs that we cannot
 * see: then we are inside the same limits. Returns the least naming that can be trusted.
 */
static enum jm_gpu_naming mark_candidates(const struct jm_job_gpus *gpus,
                                          const struct jm_gpu_vendor *vendor,
                                          struct jm_gpu_candidate *candidates, size_t count)
{
    bool list_applies = *gpus->allocated && vendor->mark_named(gpus->allocated, candidates, count);
    bool uses_whole_list = gpus->whole_allocation ||
                           count_entries(gpus->allocated) == count_entries(gpus->visible_devices);
    if (list_applies && uses_whole_list)
        return JM_GPU_PROBABLY_NAMED;
    for (size_t i = 0; i < count; i++)
        candidates[i].naming = JM_GPU_NOT_NAMED;
    vendor->mark_named(gpus->visible_devices, candidates, count);
    return list_applies ? JM_GPU_NAMED : JM_GPU_PROBABLY_NAMED;
}

/* Once the job has used a board that it did not name, indices count as wrong. */
static void mark_named(struct jm_job_gpus *gpus, const struct jm_gpu_vendor *vendor)
{
    struct jm_gpu_candidate candidates[JM_MAX_GPUS];
    size_t count = 0;
    FOR_EACH_GPU (gpu, gpus)
        if (jm_gpu_vendor_of(&gpu->info) == vendor)
            candidates[count++] = (struct jm_gpu_candidate){&gpu->info, JM_GPU_NOT_NAMED};
    enum jm_gpu_naming needed = mark_candidates(gpus, vendor, candidates, count);
    for (size_t i = 0; i < count; i++) {
        const struct jm_gpu *info = candidates[i].gpu;
        bool is_used_board = info->parent == JM_NONE && gpus->gpus.items[info->id].used;
        if (is_used_board && candidates[i].naming == JM_GPU_NOT_NAMED)
            needed = JM_GPU_NAMED;
    }
    for (size_t i = 0; i < count; i++)
        gpus->gpus.items[candidates[i].gpu->id].named = candidates[i].naming >= needed;
}

static bool is_the_jobs(const struct jm_job_gpus *gpus, const struct jm_known_gpu *gpu)
{
    bool taken_by_others = gpus->shared && gpu->used_by_others;
    return gpus->all || gpu->used || (gpu->named && !taken_by_others);
}

void jm_job_gpus_declare(struct jm_job_gpus *gpus, struct jm_sink *sink)
{
    if (!gpus->changed)
        return;
    gpus->changed = false;
    for (size_t i = 0; i < JM_GPU_VENDOR_COUNT; i++)
        mark_named(gpus, jm_gpu_vendors[i]);
    FOR_EACH_GPU (gpu, gpus) {
        bool in_job = is_the_jobs(gpus, gpu);
        FOR_EACH_GPU (instance, gpus)
            in_job |= instance->info.parent == gpu->info.id && is_the_jobs(gpus, instance);
        if (gpu->undeclared || in_job != gpu->info.in_job) {
            gpu->info.in_job = in_job;
            gpu->undeclared = false;
            jm_emit(sink, JM_RECORD_GPU, &gpu->info);
        }
    }
}

static bool has_entry(const char *list, const char *entry, size_t length)
{
    for (const char *at = list; *at; at += strcspn(at, ","), at += *at == ',')
        if (strcspn(at, ",") == length && strncmp(at, entry, length) == 0)
            return true;
    return false;
}

void jm_device_list_add(char *list, size_t size, const char *more)
{
    for (size_t length; (length = strcspn(more, ",")); more += length, more += *more == ',') {
        size_t used = strlen(list);
        if (!has_entry(list, more, length) && used + 1 + length < size)
            snprintf(list + used, size - used, "%s%.*s", used ? "," : "", (int)length, more);
    }
}

void jm_job_gpus_free(struct jm_job_gpus *gpus)
{
    free(gpus->gpus.items);
}
