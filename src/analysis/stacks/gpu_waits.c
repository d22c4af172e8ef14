#include "analysis/stacks/gpu_waits.h"

#include <math.h>
#include <stdlib.h>

static const double IDLE = 0.95, BUSY = 0.5; /* idle shares of a tick: from this, and below this */

enum {
    LONG_IDLE_TICKS = 8,
    BLOCK_TICKS = 32
};

/* NULL for a stack that was not read, and when memory ran out. */
static struct jm_spot_wait *wait_at(struct jm_gpu_waits *waits, int spot)
{
    if (spot == JM_NO_SPOT)
        return NULL;
    size_t number = jm_map_get_number(&waits->index_by_spot, spot);
    if (number)
        return &waits->list.items[number - 1];
    struct jm_spot_wait *wait = JM_ARRAY_PUSH(&waits->list);
    if (!wait || !jm_map_put_number(&waits->index_by_spot, spot, waits->list.count))
        return NULL;
    wait->spot = spot;
    return wait;
}

static void add_stalled(struct jm_gpu_waits *waits, int spot, double min_s, double max_s)
{
    struct jm_spot_wait *wait = wait_at(waits, spot);
    if (!wait)
        return;
    wait->stalled.min_s += min_s;
    wait->stalled.max_s += max_s;
    if (!waits->has_worked)
        wait->at_startup = wait->stalled;
}

static int count_of(const struct jm_spot_tick *tick, int spot)
{
    int count = 0;
    for (int i = 0; i < tick->count; i++)
        count += tick->spots[i] == spot;
    return count;
}

static void close_block(struct jm_gpu_waits *waits)
{
    for (size_t i = 0; waits->list.items && i < waits->list.count; i++) {
        struct jm_spot_wait *wait = &waits->list.items[i];
        if (wait->in_open_block) {
            wait->blocks_s += waits->block_s;
            wait->blocks_idle_s += waits->block_idle_s;
        }
        wait->in_open_block = false;
    }
    waits->block_s = waits->block_idle_s = 0;
    waits->block_ticks = 0;
}

/* Utilisation is a glimpse and ten stacks are few, so bounds on a single tick would be false. */
static void pool_held_tick(struct jm_gpu_waits *waits)
{
    const struct jm_spot_tick *host = &waits->held.host;
    for (int i = 0; i < host->count; i++) {
        struct jm_spot_wait *wait = wait_at(waits, host->spots[i]);
        if (wait) {
            wait->host_s += host->seconds / host->count;
            wait->in_open_block = true;
        }
    }
    waits->block_s += host->seconds;
    waits->block_idle_s += waits->held.idle_s;
    waits->block_ticks += host->count > 0;
    waits->held = (struct jm_idle_tick){0};
    if (waits->block_ticks == BLOCK_TICKS)
        close_block(waits);
}

static bool stays_at_one_task(const struct jm_spot_tick *host, const struct jm_spots *spots)
{
    enum jm_activity activity = spots->list.items[host->spots[0]].activity;
    for (int i = 1; i < host->count; i++) {
        bool same_activity =
            activity != JM_ACTIVITY_OTHER && spots->list.items[host->spots[i]].activity == activity;
        if (host->spots[i] != host->spots[0] && !same_activity)
            return false;
    }
    return true;
}

static bool is_unlike_work(const struct jm_gpu_waits *waits, const struct jm_spot_tick *host)
{
    for (int i = 0; i < host->count; i++)
        if (count_of(&waits->working, host->spots[i]) > 0)
            return false;
    return waits->working.count > 0;
}

/* One idle reading may have fallen between two steps. The stacks must agree that it lasted. */
static bool is_in_stall(const struct jm_gpu_waits *waits, const struct jm_spots *spots,
                        const struct jm_spot_tick *host)
{
    return waits->idle_ticks > 0 && (!waits->has_worked || waits->idle_ticks >= LONG_IDLE_TICKS ||
                                     stays_at_one_task(host, spots) || is_unlike_work(waits, host));
}

/* The GPU may still have been working through its queue then, so its reading limits the least. */
static void take_start_of_stall(struct jm_gpu_waits *waits, const struct jm_spot_tick *stall)
{
    struct jm_spot_tick *host = &waits->held.host;
    while (host->count > 0 && count_of(stall, host->spots[host->count - 1]) > 0) {
        double sample_s = host->seconds / host->count;
        add_stalled(waits, host->spots[--host->count], fmax(fmin(sample_s, waits->held.idle_s), 0),
                    sample_s);
        host->seconds -= sample_s;
        waits->held.idle_s -= sample_s;
    }
}

static void take_end_of_stall(struct jm_gpu_waits *waits)
{
    struct jm_spot_tick *host = &waits->held.host;
    int taken = 0;
    while (taken < host->count && count_of(&waits->stall, host->spots[taken]) > 0)
        taken++;
    /* If the host never left, this line also runs kernels, and only the reading can tell. */
    if (taken == host->count)
        return;
    double sample_s = host->seconds / host->count;
    for (int i = 0; i < host->count; i++) {
        if (i < taken)
            add_stalled(waits, host->spots[i], sample_s, sample_s);
        else
            host->spots[i - taken] = host->spots[i];
    }
    host->count -= taken;
    host->seconds -= taken * sample_s;
    waits->held.idle_s -= taken * sample_s;
}

static void add_stall_tick(struct jm_gpu_waits *waits, const struct jm_spot_tick *host, double idle)
{
    for (int i = 0; i < host->count; i++) {
        int samples = count_of(host, host->spots[i]);
        double share = (double)samples / host->count, part_s = host->seconds / samples;
        add_stalled(waits, host->spots[i], fmax(share + idle - 1, 0) * part_s,
                    fmin(share, idle) * part_s);
        struct jm_spot_wait *wait = wait_at(waits, host->spots[i]);
        if (wait && waits->has_worked) {
            wait->stalls += wait->stalls == 0 || wait->last_stall_tick < waits->ticks - 1;
            wait->last_stall_tick = waits->ticks;
        }
    }
}

void jm_gpu_waits_add(struct jm_gpu_waits *waits, const struct jm_spots *spots,
                      const struct jm_spot_tick *host, double idle)
{
    waits->ticks++;
    waits->idle_ticks = idle >= IDLE ? JM_MIN(waits->idle_ticks + 1, LONG_IDLE_TICKS) : 0;
    waits->busy_ticks = idle < BUSY ? JM_MIN(waits->busy_ticks + 1, 3) : 0;
    waits->unowned_idle_s = host->count ? 0 : waits->unowned_idle_s + idle * host->seconds;
    if (waits->busy_ticks == 3 && waits->held.host.count)
        waits->working = waits->held.host;

    bool is_stall = host->count > 0 && is_in_stall(waits, spots, host);
    if (is_stall) {
        take_start_of_stall(waits, host);
        add_stall_tick(waits, host, idle);
    }
    pool_held_tick(waits);
    if (!is_stall && host->count > 0) {
        waits->held = (struct jm_idle_tick){*host, idle * host->seconds};
        take_end_of_stall(waits);
    }
    waits->stall = is_stall ? *host : (struct jm_spot_tick){0};
    waits->has_worked |= idle < IDLE;
}

void jm_gpu_waits_add_arrival(struct jm_gpu_waits *waits, const jm_spot_times *times)
{
    double total_s = 0;
    for (size_t i = 0; i < times->count; i++)
        total_s += times->items[i].seconds;
    double idle_s = fmin(waits->unowned_idle_s, total_s);
    for (size_t i = 0; i < times->count && idle_s > 0; i++) {
        double here_s = times->items[i].seconds;
        add_stalled(waits, times->items[i].spot, fmax(here_s + idle_s - total_s, 0),
                    fmin(here_s, idle_s));
    }
}

struct jm_bounds jm_gpu_wait_bounds(const struct jm_gpu_waits *waits,
                                    const struct jm_spot_wait *wait)
{
    const struct jm_spot_tick *held = &waits->held.host;
    int held_samples = count_of(held, wait->spot);
    double host_s = wait->host_s, all_s = wait->blocks_s, idle_s = wait->blocks_idle_s;
    if (wait->in_open_block || held_samples > 0) {
        host_s += held_samples ? held->seconds * held_samples / held->count : 0;
        all_s += waits->block_s + held->seconds;
        idle_s += waits->block_idle_s + waits->held.idle_s;
    }
    return (struct jm_bounds){wait->stalled.min_s + fmax(fmin(host_s + idle_s - all_s, host_s), 0),
                              wait->stalled.max_s + fmax(fmin(host_s, idle_s), 0)};
}

void jm_gpu_waits_free(struct jm_gpu_waits *waits)
{
    free(waits->list.items);
    jm_map_free(&waits->index_by_spot);
}
