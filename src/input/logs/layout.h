/* How the rows under one header are laid out. */
#ifndef JM_INPUT_LOGS_LAYOUT_H
#define JM_INPUT_LOGS_LAYOUT_H

#include "input/logs/column_words.h"
#include "input/logs/columns.h"
#include "model/record.h"

/* What may separate cells, in order of preference. */
#define JM_LOG_SEPARATORS ",;\t| "

struct jm_log_column {
    const struct jm_log_meaning *meaning;
    const struct jm_log_unit *unit;
    size_t cell;
    struct jm_log_guess guess; /* all zeros for a name that is in the table */
};

struct jm_log_layout {
    enum jm_log_format format;
    char separator;
    size_t cell_count;
    int labels[JM_LOG_LABELS_END];                /* the cell of each, or JM_NONE */
    struct jm_log_column numbers[JM_MAX_COLUMNS]; /* the better column for a metric comes first */
    size_t number_count;
    const struct jm_log_unit *time_unit; /* of times that are plain numbers; NULL when not given */
    size_t known_count;                  /* labels and numbers */
    size_t ends[JM_MAX_COLUMNS];         /* where each name ends in the header's line; else 0 */
    char unread[200],
        doubts[230]; /* the names that are left out; the ambiguous ones, each with why */
    size_t more_unread;
};

/* False when the line is no header. `cells` is scratch space. */
bool jm_log_layout_of_header(struct jm_log_layout *layout, const char *line,
                             struct jm_cells *cells);

/* From names with commas between, which are left in `cells`. False when none of them is a reading.
 */
bool jm_log_layout_of_names(struct jm_log_layout *layout, const char *names, char separator,
                            struct jm_cells *cells);

/* Whether the line, found under the header, is one of units. They are then taken into account. */
bool jm_log_layout_take_units(struct jm_log_layout *layout, const char *line,
                              struct jm_cells *cells);

/* For the shares that have no unit. */
void jm_log_layout_take_as_ratios(struct jm_log_layout *layout);

static inline bool jm_log_layout_has(const struct jm_log_layout *layout, enum jm_log_role label)
{
    return layout->labels[label] != JM_NONE;
}

#endif
