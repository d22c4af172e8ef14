#include "input/logs/gpu_table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

bool jm_log_row_names_its_gpu(const struct jm_log_row *row)
{
    return row->place.number != JM_NONE || row->labels[JM_LOG_UUID].length ||
           row->labels[JM_LOG_BUS].length || row->entity == JM_LOG_NO_GPU;
}

/* What is unknown on either side does not count against a match. */
static bool agrees(const char *known, size_t size, struct jm_cell cell)
{
    if (!*known || !cell.length || jm_cell_is(cell, known))
        return true;
    char stored[sizeof((struct jm_gpu *)0)->name];
    jm_cell_copy(stored, JM_MIN(size, sizeof stored), cell);
    return strcmp(stored, known) == 0;
}

#define AGREES(field, cell) agrees((field), sizeof(field), (cell))

static bool is_same(const struct jm_log_gpu *gpu, const struct jm_log_row *row, int number)
{
    return gpu->entity == row->entity && (number == JM_NONE || gpu->number == number) &&
           AGREES(gpu->info.uuid, row->labels[JM_LOG_UUID]) &&
           AGREES(gpu->bus, row->labels[JM_LOG_BUS]) && AGREES(gpu->host, row->labels[JM_LOG_HOST]);
}

static bool has_board(const struct jm_log_gpu_table *gpu_table, int index)
{
    for (size_t id = 0; id < gpu_table->gpus.count; id++)
        if (gpu_table->gpus.items[id].entity == JM_LOG_BOARD &&
            gpu_table->gpus.items[id].number == index)
            return true;
    return false;
}

/* A board without a number gets the lowest that is free. */
static struct jm_log_gpu *add(struct jm_log_gpu_table *gpu_table, enum jm_log_entity entity,
                              int number)
{
    if (gpu_table->gpus.count >= JM_MAX_GPUS)
        return NULL;
    if (number == JM_NONE)
        for (number = 0; has_board(gpu_table, number);)
            number++;
    else if (entity == JM_LOG_BOARD && has_board(gpu_table, number))
        gpu_table->index_is_shared = true;
    struct jm_log_gpu *gpu = JM_ARRAY_PUSH(&gpu_table->gpus);
    if (!gpu)
        return NULL;
    *gpu = (struct jm_log_gpu){.changed = true, .entity = entity, .number = number};
    gpu->info =
        (struct jm_gpu){(int)gpu_table->gpus.count - 1, number, JM_NONE, JM_NONE, .in_job = true};
    if (entity != JM_LOG_BOARD)
        jm_text_format(gpu->info.name, sizeof gpu->info.name, "DCGM %s %d",
                       jm_log_entity_names[entity], number);
    return gpu;
}

static bool fill(char *field, size_t size, struct jm_cell cell)
{
    if (*field || !cell.length)
        return false;
    jm_cell_copy(field, size, cell);
    return true;
}

#define FILL(field, cell) fill((field), sizeof(field), (cell))

static void learn(struct jm_log_gpu *gpu, const struct jm_log_row *row)
{
    struct jm_gpu *info = &gpu->info;
    FILL(gpu->bus, row->labels[JM_LOG_BUS]);
    FILL(gpu->host, row->labels[JM_LOG_HOST]);
    gpu->changed |= FILL(info->uuid, row->labels[JM_LOG_UUID]);
    gpu->changed |= FILL(info->name, row->labels[JM_LOG_NAME]);
    gpu->changed |= FILL(info->driver, row->labels[JM_LOG_DRIVER]);
    if (!info->memory_bytes && row->memory_bytes.raw > 0) {
        info->memory_bytes = row->memory_bytes.raw;
        gpu->changed = true;
    }
    if (info->compute_capability)
        return;
    struct jm_log_number capability = jm_log_number_of(row->labels[JM_LOG_CAPABILITY]);
    if (capability.kind == JM_LOG_NUMBER && capability.value >= 1 && capability.value < 100) {
        info->compute_capability = (int)lround(capability.value * 10);
        gpu->changed = true;
    }
}

int jm_log_gpu_table_find(struct jm_log_gpu_table *gpu_table, const struct jm_log_row *row,
                          int position)
{
    int number = jm_log_row_names_its_gpu(row) ? row->place.number : position;
    struct jm_log_gpu *gpu = NULL;
    for (size_t i = 0; !gpu && i < gpu_table->gpus.count; i++) {
        struct jm_log_gpu *known =
            &gpu_table->gpus.items[(gpu_table->next + i) % gpu_table->gpus.count];
        gpu = is_same(known, row, number) ? known : NULL;
    }
    if (!gpu && !(gpu = add(gpu_table, row->entity, number)))
        return JM_NONE;
    gpu->awaited = false;
    learn(gpu, row);
    gpu_table->next = (size_t)gpu->info.id + 1;
    return gpu->info.id;
}

static int compare_gpus(const void *left, const void *right)
{
    const struct jm_log_gpu *a = left;
    const struct jm_log_gpu *b = right;
    int by_host = strverscmp(a->host, b->host);
    return by_host                  ? by_host
           : a->number != b->number ? a->number - b->number
                                    : a->info.id - b->info.id;
}

void jm_log_gpu_table_reset(struct jm_log_gpu_table *gpu_table)
{
    struct jm_log_gpu *gpus = gpu_table->gpus.items;
    size_t kept = 0;
    for (size_t id = 0; id < gpu_table->gpus.count; id++)
        if (gpus[id].entity == JM_LOG_BOARD)
            gpus[kept++] = gpus[id];
    gpu_table->gpus.count = kept;
    if (kept)
        qsort(gpus, kept, sizeof *gpus, compare_gpus);
    for (size_t id = 0; id < kept; id++) {
        gpus[id].info.id = (int)id;
        gpus[id].awaited = true;
    }
}

int jm_log_gpu_table_add_board(struct jm_log_gpu_table *gpu_table, const char *host)
{
    char kept_host[sizeof gpu_table->gpus.items->host];
    JM_TEXT_SET(kept_host, host);
    struct jm_log_gpu *board = add(gpu_table, JM_LOG_BOARD, JM_NONE);
    if (!board)
        return JM_NONE;
    JM_TEXT_SET(board->host, kept_host);
    return board->info.id;
}
