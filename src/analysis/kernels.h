/* The kernels that captures saw, summed by name, and how much of them is tensor-core work. */
#ifndef JM_ANALYSIS_KERNELS_H
#define JM_ANALYSIS_KERNELS_H

#include "base/array.h"
#include "model/record.h"

/* By the kernel's name alone. */
enum jm_kernel_kind {
    JM_KERNEL_PLAIN,
    JM_KERNEL_TENSOR,
    JM_KERNEL_OPAQUE, /* generated code, whose name tells nothing */
    JM_KERNEL_KIND_COUNT
};

struct jm_kernel_total {
    char name[sizeof((struct jm_kernel *)0)->name];
    double time_s, calls;
    enum jm_kernel_kind kind;
};

/* It starts as all zeros. Release with free(kernels.longest.items). */
struct jm_kernels {
    JM_ARRAY(struct jm_kernel_total) longest; /* a few hundred at most, the longest first */
    double time_s[JM_KERNEL_KIND_COUNT];      /* of all, listed or not */
};

enum jm_kernel_kind jm_kernel_kind_of(const char *name);
void jm_kernels_add(struct jm_kernels *kernels, const struct jm_kernel *kernel);
void jm_kernels_merge(struct jm_kernels *kernels, const struct jm_kernels *more);

double jm_kernels_time_s(const struct jm_kernels *kernels);

/* Of all kernel time. NAN when there is none. */
double jm_kernels_share_pct(const struct jm_kernels *kernels, enum jm_kernel_kind kind);

#endif
