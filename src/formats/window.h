/* A window in time: passes on part of a stream as if it were a whole one. */
#ifndef JM_FORMATS_WINDOW_H
#define JM_FORMATS_WINDOW_H

#include <stdbool.h>
#include <stdint.h>

enum jm_moment_kind {
    JM_MOMENT_NONE,
    JM_MOMENT_ELAPSED
};

struct jm_moment {
    enum jm_moment_kind kind;
    int64_t ms;
};

/* All zeros is all of time. */
struct jm_span {
    struct jm_moment from, to;
};

#endif
