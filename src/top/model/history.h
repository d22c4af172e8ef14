/* The past of a GPU or a host, in a fixed amount of memory. It starts as all zeros. */
#ifndef JM_TOP_MODEL_HISTORY_H
#define JM_TOP_MODEL_HISTORY_H

#include <stdbool.h>

#include "analysis/trend.h"
#include <stddef.h>
#include <stdint.h>

enum {
    JM_HISTORY_FIGURES = 6,
    JM_HISTORY_POINTS = 240
};

struct jm_history_point {
    int64_t start_ms, end_ms;
    float values[JM_HISTORY_FIGURES]; /* means over that time; NAN when missing */
};

struct jm_history {
    struct jm_history_point recent[JM_HISTORY_POINTS]; /* a ring of the latest ticks */
    size_t added;
    struct jm_trend whole[JM_HISTORY_FIGURES];
};

/* A stretch of time, cut into equal columns. */
struct jm_history_window {
    int64_t start_ms, end_ms;
    size_t columns;
    bool whole; /* read the trend of the whole run, which is coarser */
};

/* Points come in order of time. */
void jm_history_add(struct jm_history *history, const struct jm_history_point *point);

/* Gives one figure's mean in each column, or NAN where next to nothing was measured. */
void jm_history_read(const struct jm_history *history, size_t figure,
                     const struct jm_history_window *window, double *means);

#endif
