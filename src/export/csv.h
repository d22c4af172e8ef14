/* The CSV layouts, and the cells that they are made of. */
#ifndef JM_EXPORT_CSV_H
#define JM_EXPORT_CSV_H

#include "base/buffer.h"
#include "model/state.h"

struct jm_csv_layout {
    const char *name;
    const char *header; /* with its line end */
    bool needs_date;    /* it cannot leave one out */
    /* Adds the rows of the tick that has just ended, and returns how many. `input` is its name. */
    size_t (*add_tick)(struct jm_buffer *out, const struct jm_state *state, const char *input);
    /* Or, for a layout of totals: adds the tick to them, and writes and frees them after an input.
     */
    size_t (*sum_tick)(void **totals, const struct jm_state *state);
    void (*add_totals)(struct jm_buffer *out, void *totals, const struct jm_state *state);
};

extern const struct jm_csv_layout jm_tidy_csv;      /* a row for each value */
extern const struct jm_csv_layout jm_resource_csv;  /* resource_monitor.py's; frozen */
extern const struct jm_csv_layout jm_gpu_csv;       /* gpu_collect.py's; frozen */
extern const struct jm_csv_layout jm_folded_stacks; /* no CSV, but what flame graphs are made of */

/* Text from outside, such that it stays one cell and no spreadsheet takes it for a formula. */
void jm_csv_add_text(struct jm_buffer *out, const char *text);

/* A count, not below 0, of tenths, hundredths and so on, whatever the locale. */
void jm_csv_add_fixed(struct jm_buffer *out, int64_t steps, int decimals);

#endif
