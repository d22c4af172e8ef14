#include "monitor/job_gpus.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define FOR_EACH_GPU(gpu, list)                                                                    \
    for (struct jm_known_gpu * (gpu) = (list)->gpus.items;                                         \
         (gpu) && (gpu) < (list)->gpus.items + (list)->gpus.count; (gpu)++)

static bool is_same_device(const struct jm_gpu *a, const struct jm_gpu *b)
{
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
    bool *used = by_job ? &gpus->gpus.items[id].used : &gpus->gpus.items[id].used_by_others;
    gpus->changed |= !*used;
    *used = true;
}

void jm_job_gpus_share(struct jm_job_gpus *gpus)
{
    gpus->changed |= !gpus->shared;
    gpus->shared = true;
}

static struct jm_known_gpu *find_by_index(const struct jm_job_gpus *gpus, long index)
{
    FOR_EACH_GPU (gpu, gpus)
        if (gpu->info.index == index && gpu->info.parent == JM_NONE)
            return gpu;
    return NULL;
}

/* CUDA takes any start of a UUID that only one device has. */
static struct jm_known_gpu *find_by_uuid(const struct jm_job_gpus *gpus, const char *start,
                                         size_t length)
{
    struct jm_known_gpu *found = NULL;
    FOR_EACH_GPU (gpu, gpus) {
        if (strncasecmp(gpu->info.uuid, start, length) != 0)
            continue;
        if (found)
            return NULL;
        found = gpu;
    }
    return found;
}

/* As CUDA does, this stops at the first entry that names nothing. */
static void mark_named(struct jm_job_gpus *gpus)
{
    FOR_EACH_GPU (gpu, gpus)
        gpu->naming = JM_NOT_NAMED;
    for (const char *at = gpus->named; *(at += strspn(at, " "));) {
        char *end;
        long index = strtol(at, &end, 10);
        bool by_index = end > at;
        size_t length = strcspn(at, ", ");
        struct jm_known_gpu *gpu =
            by_index ? find_by_index(gpus, index) : find_by_uuid(gpus, at, length);
        if (!gpu || length == 0)
            return;
        gpu->naming = by_index ? JM_NAMED_BY_INDEX : JM_NAMED_BY_UUID;
        at += strcspn(at, ",");
        at += *at == ',';
    }
}

/*
 * Unless told otherwise CUDA numbers the fastest card first, so among unlike cards an index may
 * mean another one. The job's use of a card that it did not name shows that it does.
 */
static bool indices_are_wrong(const struct jm_job_gpus *gpus)
{
    bool unlike = false;
    bool strayed = false;
    FOR_EACH_GPU (gpu, gpus) {
        if (gpu->info.parent != JM_NONE)
            continue;
        unlike |= strcmp(gpu->info.name, gpus->gpus.items[0].info.name) != 0;
        strayed |= gpu->used && gpu->naming == JM_NOT_NAMED;
    }
    return unlike && strayed && !gpus->bus_order;
}

static bool is_the_jobs(const struct jm_job_gpus *gpus, const struct jm_known_gpu *gpu,
                        bool trust_indices)
{
    bool named =
        gpu->naming == JM_NAMED_BY_UUID || (gpu->naming == JM_NAMED_BY_INDEX && trust_indices);
    return gpus->all || gpu->used || (named && !(gpus->shared && gpu->used_by_others));
}

void jm_job_gpus_declare(struct jm_job_gpus *gpus, struct jm_sink *sink)
{
    if (!gpus->changed)
        return;
    gpus->changed = false;
    mark_named(gpus);
    bool trust_indices = !indices_are_wrong(gpus);
    FOR_EACH_GPU (gpu, gpus) {
        bool in_job = is_the_jobs(gpus, gpu, trust_indices);
        FOR_EACH_GPU (instance, gpus)
            in_job |=
                instance->info.parent == gpu->info.id && is_the_jobs(gpus, instance, trust_indices);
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
