#include "input/logs/mig.h"

#include <math.h>
#include <string.h>

static const enum jm_metric board_metrics[] = {JM_GPU_POWER,
                                               JM_GPU_ENERGY,
                                               JM_GPU_POWER_LIMIT,
                                               JM_GPU_TEMP,
                                               JM_GPU_MEM_TEMP,
                                               JM_GPU_SM_CLOCK,
                                               JM_GPU_MEM_CLOCK,
                                               JM_GPU_CLOCK_REASONS,
                                               JM_GPU_POWER_VIOLATION,
                                               JM_GPU_THERMAL_VIOLATION,
                                               JM_GPU_SYNC_BOOST_VIOLATION,
                                               JM_GPU_BOARD_LIMIT_VIOLATION,
                                               JM_GPU_LOW_UTILIZATION_VIOLATION,
                                               JM_GPU_RELIABILITY_VIOLATION,
                                               JM_GPU_ECC_SINGLE_BIT,
                                               JM_GPU_ECC_DOUBLE_BIT,
                                               JM_GPU_PCIE_REPLAYS,
                                               JM_GPU_PCIE_TX,
                                               JM_GPU_PCIE_RX,
                                               JM_GPU_NVLINK_TX,
                                               JM_GPU_NVLINK_RX};

/* NAN unless both are present. */
static double difference(struct jm_value a, struct jm_value b)
{
    if (!jm_present(a) || !jm_present(b))
        return NAN;
    return fabs((double)(a.raw - b.raw)) / (double)JM_MAX(JM_MAX(a.raw, b.raw), 1);
}

/* Below 1 for readings of one board, which may be refreshed between two rows. NAN without any. */
static double distance(const struct jm_value *a, const struct jm_value *b, bool to_board)
{
    double power = difference(a[JM_GPU_POWER], b[JM_GPU_POWER]) / (to_board ? 0.02 : 0.001);
    return fmin(power, difference(a[JM_GPU_ENERGY], b[JM_GPU_ENERGY]) / 0.001);
}

/* The board in this round that reads as the instance does, else the nearest above it that may. */
static int find_board(const struct jm_log_ticks *ticks, size_t instance)
{
    const struct jm_log_gpu *gpus = ticks->gpu_table.gpus.items;
    const struct jm_log_slot *slots = ticks->slots.items;
    int best = JM_NONE;
    double least = 1;
    for (size_t id = 0; id < ticks->slots.count; id++) {
        bool is_board = gpus[id].entity == JM_LOG_BOARD;
        int board = is_board ? (int)id : gpus[id].info.parent;
        if (board == JM_NONE || !slots[id].filled ||
            strcmp(gpus[id].host, gpus[instance].host) != 0)
            continue;
        double found = distance(slots[id].values, slots[instance].values, is_board);
        bool nothing_to_compare = isnan(found) && least >= 1;
        bool is_nearest_above = id < instance || best == JM_NONE;
        if (found < least || (nothing_to_compare && is_nearest_above)) {
            best = board;
            least = fmin(found, least);
        }
    }
    return best;
}

/* A file may hold several runs on one board, each of other instances or of the board itself. */
static int find_board_of_another_run(const struct jm_log_ticks *ticks, size_t instance)
{
    const struct jm_log_gpu *gpus = ticks->gpu_table.gpus.items;
    bool in_this_round[JM_MAX_GPUS] = {0};
    for (size_t id = 0; id < ticks->slots.count; id++)
        if (ticks->slots.items[id].filled)
            in_this_round[gpus[id].info.parent == JM_NONE ? id : (size_t)gpus[id].info.parent] =
                true;
    for (size_t id = 0; id < ticks->slots.count; id++)
        if (gpus[id].entity == JM_LOG_BOARD && !in_this_round[id] &&
            strcmp(gpus[id].host, gpus[instance].host) == 0)
            return (int)id;
    return JM_NONE;
}

static bool place(struct jm_log_ticks *ticks, size_t instance)
{
    int board = find_board(ticks, instance);
    ticks->boards_inferred |= board == JM_NONE;
    if (board == JM_NONE)
        board = find_board_of_another_run(ticks, instance);
    if (board == JM_NONE)
        board = jm_log_gpu_table_add_board(&ticks->gpu_table,
                                           ticks->gpu_table.gpus.items[instance].host);
    if (board == JM_NONE || !JM_ARRAY_EXTEND(&ticks->slots, ticks->gpu_table.gpus.count))
        return false;
    struct jm_log_gpu *gpus = ticks->gpu_table.gpus.items;
    struct jm_gpu *info = &gpus[instance].info;
    info->mig = 0;
    for (size_t id = 0; id < ticks->gpu_table.gpus.count; id++)
        info->mig += gpus[id].info.parent == board;
    gpus[board].awaited = false;
    info->parent = board;
    info->index = gpus[board].info.index;
    return true;
}

static void move_to_board(struct jm_log_slot *instance, struct jm_log_slot *board)
{
    for (size_t i = 0; i < JM_COUNT_OF(board_metrics); i++) {
        enum jm_metric metric = board_metrics[i];
        if (jm_present(instance->values[metric]) && !jm_present(board->values[metric])) {
            board->values[metric] = instance->values[metric];
            board->filled = true;
        }
        instance->values[metric] = (struct jm_value){0};
    }
}

bool jm_log_mig_assign_boards(struct jm_log_ticks *ticks)
{
    for (size_t id = 0; id < ticks->slots.count; id++) {
        const struct jm_log_gpu *gpu = &ticks->gpu_table.gpus.items[id];
        if (gpu->entity != JM_LOG_BOARD && gpu->info.parent == JM_NONE && !place(ticks, id))
            return false;
    }
    for (size_t id = 0; id < ticks->slots.count; id++) {
        int board = ticks->gpu_table.gpus.items[id].info.parent;
        if (board != JM_NONE && ticks->slots.items[id].filled)
            move_to_board(&ticks->slots.items[id], &ticks->slots.items[board]);
    }
    return true;
}
