#include "analysis/kernels.h"

#include <math.h>
#include <string.h>

#include "base/text.h"

enum {
    MAX_LISTED = 256
};

/* The kernel's entry, or a new one in place of the shortest. NULL when it is not worth listing. */
static struct jm_kernel_total *entry_for(struct jm_kernels *kernels,
                                         const struct jm_kernel_total *kernel)
{
    for (size_t i = 0; i < kernels->longest.count; i++)
        if (strcmp(kernels->longest.items[i].name, kernel->name) == 0)
            return &kernels->longest.items[i];
    struct jm_kernel_total *entry = kernels->longest.count < MAX_LISTED
                                        ? JM_ARRAY_PUSH(&kernels->longest)
                                        : &kernels->longest.items[MAX_LISTED - 1];
    if (!entry || entry->time_s > kernel->time_s)
        return NULL;
    *entry = *kernel;
    entry->time_s = entry->calls = 0;
    return entry;
}

/* Adds the kernel to its entry, and moves that up to keep the longest first. */
static void add_to_list(struct jm_kernels *kernels, const struct jm_kernel_total *kernel)
{
    struct jm_kernel_total *entry = entry_for(kernels, kernel);
    if (!entry)
        return;
    struct jm_kernel_total sum = *entry;
    sum.time_s += kernel->time_s;
    sum.calls += kernel->calls;
    for (; entry > kernels->longest.items && entry[-1].time_s < sum.time_s; entry--)
        *entry = entry[-1];
    *entry = sum;
}

void jm_kernels_add(struct jm_kernels *kernels, const struct jm_kernel *kernel)
{
    struct jm_kernel_total total = {.time_s = (double)kernel->time_ns / 1e9,
                                    .calls = (double)kernel->calls,
                                    .kind = jm_kernel_kind_of(kernel->name)};
    JM_TEXT_SET(total.name, kernel->name);
    kernels->time_s[total.kind] += total.time_s;
    add_to_list(kernels, &total);
}

void jm_kernels_merge(struct jm_kernels *kernels, const struct jm_kernels *more)
{
    for (size_t kind = 0; kind < JM_KERNEL_KIND_COUNT; kind++)
        kernels->time_s[kind] += more->time_s[kind];
    for (size_t i = 0; i < more->longest.count; i++)
        add_to_list(kernels, &more->longest.items[i]);
}

double jm_kernels_time_s(const struct jm_kernels *kernels)
{
    double time_s = 0;
    for (size_t kind = 0; kind < JM_KERNEL_KIND_COUNT; kind++)
        time_s += kernels->time_s[kind];
    return time_s;
}

double jm_kernels_share_pct(const struct jm_kernels *kernels, enum jm_kernel_kind kind)
{
    double time_s = jm_kernels_time_s(kernels);
    return time_s > 0 ? 100 * kernels->time_s[kind] / time_s : NAN;
}
