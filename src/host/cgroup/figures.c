#include "host/cgroup/figures.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/descriptors.h"

static int64_t parse_plain(const char *text, const char *key)
{
    return key ? jm_number_after(text, key) : jm_next_number(&text);
}

static int64_t parse_pressure(const char *text, const char *key)
{
    (void)key;
    return jm_parse_pressure_us(text);
}

/* In nanoseconds, a week of 128 busy cores is past JM_HUGE_NUMBER. */
static int64_t parse_nanoseconds(const char *text, const char *key)
{
    const char *digits = key ? jm_line_after(text, key) : text;
    return digits && isdigit((unsigned char)*digits) ? strtoll(digits, NULL, 10) : -1;
}

/* cpuacct.stat counts in USER_HZ, which is 100 wherever Linux runs GPUs. */
static int64_t parse_ticks_as_ms(const char *text, const char *key)
{
    return jm_number_after(text, key) * 10;
}

/* Page cache can be reclaimed, so only what is anonymous or in shared memory counts as in use. */
static int64_t parse_memory_in_use(const char *text, const char *key)
{
    int64_t anonymous = jm_number_after(text, key);
    int64_t shared = jm_number_after(text, strcmp(key, "anon ") == 0 ? "shmem " : "total_shmem ");
    return anonymous < 0 ? -1 : anonymous + JM_MAX(shared, 0);
}

/* Locked pages may be anonymous or shared ones too, so only those beyond all of these are added. */
static int64_t parse_held_memory(const char *text, const char *key)
{
    static const char *const kernel_keys[] = {
        "kernel_stack ", "pagetables ", "percpu ", "sock ", "vmalloc ", "slab_unreclaimable "};
    int64_t held = parse_memory_in_use(text, key);
    if (held < 0)
        return -1;
    held = JM_MAX(held, jm_number_after(text, "unevictable "));
    for (size_t i = 0; i < JM_COUNT_OF(kernel_keys); i++)
        held += JM_MAX(jm_number_after(text, kernel_keys[i]), 0);
    return held;
}

/* The first row that a folder can answer gives the metric: v2's spelling, then v1's. */
static const struct figure {
    enum jm_metric metric;
    const char *file, *key;
    int64_t (*parse)(const char *text, const char *key);
    int64_t per_raw;
} table[] = {
    {JM_JOB_CPU_TIME, "cpu.stat", "usage_usec ", parse_plain, 1000},
    {JM_JOB_CPU_USER, "cpu.stat", "user_usec ", parse_plain, 1000},
    {JM_JOB_CPU_SYSTEM, "cpu.stat", "system_usec ", parse_plain, 1000},
    {JM_JOB_CPU_THROTTLED, "cpu.stat", "throttled_usec ", parse_plain, 1000},
    {JM_JOB_CPU_THROTTLED, "cpu.stat", "throttled_time ", parse_nanoseconds, 1000000},
    {JM_JOB_CPU_TIME, "cpuacct.usage", NULL, parse_nanoseconds, 1000000},
    {JM_JOB_CPU_USER, "cpuacct.stat", "user ", parse_ticks_as_ms, 1},
    {JM_JOB_CPU_SYSTEM, "cpuacct.stat", "system ", parse_ticks_as_ms, 1},
    {JM_JOB_MEMORY, "memory.stat", "anon ", parse_memory_in_use, 1024},
    {JM_JOB_MEMORY, "memory.stat", "total_rss ", parse_memory_in_use, 1024},
    {JM_JOB_CGROUP_HELD_MEMORY, "memory.stat", "anon ", parse_held_memory, 1024},
    {JM_JOB_CGROUP_HELD_MEMORY, "memory.stat", "total_rss ", parse_held_memory, 1024},
    {JM_JOB_TMPFS, "memory.stat", "total_shmem ", parse_plain, 1024},
    {JM_JOB_TMPFS, "memory.stat", "shmem ", parse_plain, 1024},
    {JM_JOB_SWAP, "memory.stat", "total_swap ", parse_plain, 1024},
    {JM_JOB_SWAP, "memory.swap.current", NULL, parse_plain, 1024},
    {JM_JOB_CGROUP_MEMORY, "memory.current", NULL, parse_plain, 1024},
    {JM_JOB_CGROUP_MEMORY, "memory.usage_in_bytes", NULL, parse_plain, 1024},
    {JM_JOB_CGROUP_PEAK_MEMORY, "memory.peak", NULL, parse_plain, 1024},
    {JM_JOB_CGROUP_PEAK_MEMORY, "memory.max_usage_in_bytes", NULL, parse_plain, 1024},
    {JM_JOB_OOM_KILLS, "memory.events", "oom_kill ", parse_plain, 1},
    {JM_JOB_OOM_KILLS, "memory.oom_control", "oom_kill ", parse_plain, 1},
    {JM_JOB_CPU_PRESSURE, "cpu.pressure", NULL, parse_pressure, 1000},
    {JM_JOB_IO_PRESSURE, "io.pressure", NULL, parse_pressure, 1000},
    {JM_JOB_MEMORY_PRESSURE, "memory.pressure", NULL, parse_pressure, 1000},
};

/* Neighbouring rows share a file, which is read once. */
static void read_folder(int folder_fd, const bool *lacking, struct jm_value *values)
{
    char text[8192];
    const char *file = "";
    for (const struct figure *figure = table; figure < table + JM_COUNT_OF(table); figure++) {
        if (lacking[figure->metric] || jm_present(values[figure->metric]))
            continue;
        if (strcmp(file, figure->file) != 0)
            jm_read_file(folder_fd, file = figure->file, text, sizeof text);
        int64_t number = figure->parse(text, figure->key);
        if (number >= 0)
            values[figure->metric] = jm_value_raw(figure->metric, number / figure->per_raw);
    }
}

void jm_cgroup_sample(const struct jm_cgroup *cgroup, struct jm_cgroup_figures *figures,
                      struct jm_sample *job)
{
    struct jm_value values[JM_JOB_METRICS_END] = {0};
    for (size_t i = 0; i < cgroup->count; i++)
        read_folder(cgroup->folders[i], figures->lacking, values);
    JM_FOR_EACH_METRIC (metric, JM_SCOPE_JOB) {
        if (!figures->started) {
            figures->at_start[metric] =
                figures->counts_past ? (struct jm_value){0} : values[metric];
            figures->lacking[metric] |= !jm_present(values[metric]);
        }
        if (figures->lacking[metric])
            continue;
        job->values[metric] = values[metric];
        if (jm_present(values[metric]) && jm_metrics[metric].kind == JM_COUNTER)
            job->values[metric] =
                jm_value_raw(metric, values[metric].raw - figures->at_start[metric].raw);
    }
    figures->started = true;
}
