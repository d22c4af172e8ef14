#include "analysis/findings/wait_list.h"

#include <stdlib.h>
#include <string.h>

static const double MEETING_SHARE = 0.8;
static const double LEAST_LISTED_S = 0.05;

enum {
    MAX_LISTED = 100
};

bool jm_bounds_meet(struct jm_bounds bounds)
{
    return bounds.min_s >= MEETING_SHARE * bounds.max_s;
}

static struct jm_wait wait_of(const struct jm_gpu_facts *gpu, size_t index)
{
    const struct jm_spot_wait *found = &gpu->waits->list.items[index];
    const struct jm_spot *spot = &gpu->node->findings.stacks.spots.list.items[found->spot];
    struct jm_wait wait = {.activity = spot->activity,
                           .place = jm_place_of_frame(gpu->node, spot->place),
                           .idle = jm_gpu_wait_bounds(gpu->waits, found),
                           .at_startup_s = found->at_startup.max_s,
                           .stalls = found->stalls};
    if (found->stalls > 0)
        wait.each_stall_s = (found->stalled.max_s - wait.at_startup_s) / (double)found->stalls;
    if (gpu->rank)
        wait.place =
            jm_place_in_process(wait.place, gpu->rank->pid, gpu->rank->number, gpu->info->id);
    return wait;
}

static struct jm_wait wait_in_phase(const struct jm_gpu_facts *gpu, size_t index,
                                    enum jm_wait_phase phase)
{
    struct jm_wait wait = wait_of(gpu, index);
    struct jm_bounds early = gpu->waits->list.items[index].at_startup;
    struct jm_bounds later = {wait.idle.min_s - early.min_s, wait.idle.max_s - early.max_s};
    wait.idle = phase == JM_AT_STARTUP ? early : later;
    return wait;
}

struct jm_wait jm_gpu_wait_in(const struct jm_gpu_facts *gpu, enum jm_activity activity,
                              enum jm_wait_phase phase)
{
    struct jm_wait longest = {0};
    struct jm_bounds sum = {0};
    for (size_t i = 0; gpu->waits && i < gpu->waits->list.count; i++) {
        struct jm_wait wait = wait_in_phase(gpu, i, phase);
        if (wait.activity != activity)
            continue;
        sum.min_s += wait.idle.min_s;
        sum.max_s += wait.idle.max_s;
        if (wait.idle.max_s > longest.idle.max_s)
            longest = wait;
    }
    /* Upper bounds do not add beyond the idle time that there was. */
    const struct jm_stretch *whole = &gpu->fold->timeline.whole;
    double startup_s = gpu->phases.worked ? jm_stretch_waiting_s(&gpu->phases.startup) : 0;
    double idle_s = jm_stretch_waiting_s(whole) - (phase == JM_AFTER_STARTUP ? startup_s : 0);
    longest.idle = (struct jm_bounds){fmin(sum.min_s, idle_s), fmin(sum.max_s, idle_s)};
    return longest;
}

struct jm_wait jm_longest_wait(const struct jm_gpu_facts *gpu, enum jm_wait_phase phase)
{
    struct jm_wait longest = {0};
    for (size_t i = 0; gpu->waits && i < gpu->waits->list.count; i++) {
        struct jm_wait wait = wait_in_phase(gpu, i, phase);
        if (wait.idle.max_s > longest.idle.max_s)
            longest = wait;
    }
    return longest;
}

static int by_line(const void *left, const void *right)
{
    const struct jm_wait *a = left, *b = right;
    if (a->activity != b->activity)
        return a->activity < b->activity ? -1 : 1;
    if (a->place.line != b->place.line)
        return a->place.line < b->place.line ? -1 : 1;
    return strcmp(a->place.file ? a->place.file : "", b->place.file ? b->place.file : "");
}

static int by_length(const void *left, const void *right)
{
    const struct jm_wait *a = left, *b = right;
    if (a->idle.max_s != b->idle.max_s)
        return a->idle.max_s > b->idle.max_s ? -1 : 1;
    return by_line(a, b);
}

static void add_to(struct jm_wait *sum, const struct jm_wait *wait)
{
    sum->idle.min_s += wait->idle.min_s;
    sum->idle.max_s += wait->idle.max_s;
    sum->at_startup_s += wait->at_startup_s;
    if (wait->stalls > sum->stalls) {
        sum->stalls = wait->stalls;
        sum->each_stall_s = wait->each_stall_s;
    }
}

static void merge_lines(jm_wait_list *list)
{
    if (list->count == 0)
        return;
    qsort(list->items, list->count, sizeof *list->items, by_line);
    size_t last = 0;
    for (size_t i = 1; i < list->count; i++) {
        if (by_line(&list->items[last], &list->items[i]) == 0)
            add_to(&list->items[last], &list->items[i]);
        else
            list->items[++last] = list->items[i];
    }
    qsort(list->items, last + 1, sizeof *list->items, by_length);
    list->count = JM_MIN(last + 1, MAX_LISTED);
    while (list->count > 0 && list->items[list->count - 1].idle.max_s < LEAST_LISTED_S)
        list->count--;
}

bool jm_list_waits(const struct jm_facts *facts, jm_wait_list *list)
{
    for (size_t i = 0; i < facts->gpus.count; i++) {
        const struct jm_gpu_facts *gpu = &facts->gpus.items[i];
        /* A GPU that the program never used did not wait for any line of it. */
        bool was_left_out = !gpu->phases.worked && facts->longest_work_s > 0 &&
                            !(gpu->rank && gpu->rank->gpu == gpu->info->id);
        if (!gpu->waits || !gpu->runs_work || was_left_out)
            continue;
        for (size_t at = 0; at < gpu->waits->list.count; at++) {
            struct jm_wait *wait = JM_ARRAY_PUSH(list);
            if (!wait)
                return false;
            *wait = wait_of(gpu, at);
        }
    }
    merge_lines(list);
    return true;
}

struct jm_place jm_worker_place(const struct jm_job *job)
{
    struct jm_place place = {0};
    int64_t most_samples = 0;
    for (size_t i = 0; i < job->node_count; i++) {
        const struct jm_spots *spots = &job->nodes[i]->findings.stacks.spots;
        for (size_t at = 0; at < spots->list.count; at++) {
            const struct jm_spot *spot = &spots->list.items[at];
            if (spot->place && spot->worker_samples > most_samples) {
                most_samples = spot->worker_samples;
                place = jm_place_of_frame(job->nodes[i], spot->place);
            }
        }
    }
    return place;
}
