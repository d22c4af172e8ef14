/* The kernels that captures saw, summed by name, and how much of them is tensor-core work. */
#ifndef JM_ANALYSIS_KERNELS_H
#define JM_ANALYSIS_KERNELS_H

#include "base/array.h"
#include "gpu/vendor.h"

struct jm_kernel_total {
    char name[sizeof((struct jm_kernel *)0)->name];
    double time_s, calls;
    enum jm_kernel_kind kind;
};

/* All zeros is empty. Release with free(kernels.longest.items). */
struct jm_kernels {
    JM_ARRAY(struct jm_kernel_total) longest; /* a few hundred at most, the longest first */
    double time_s[JM_KERNEL_KIND_COUNT];      /* of all, listed or not */
};

void jm_kernels_add(struct jm_kernels *kernels, const struct jm_kernel *kernel);
void jm_kernels_merge(struct jm_kernels *kernels, const struct jm_kernels *more);

double jm_kernels_time_s(const struct jm_kernels *kernels);

/* Of all kernel time. NAN when there is none. */
double jm_kernels_share_pct(const struct jm_kernels *kernels, enum jm_kernel_kind kind);

#endif
