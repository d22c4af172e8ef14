/* One row of a log: what it says about one GPU, and perhaps about the job and the node. */
#ifndef JM_INPUT_LOGS_ROW_H
#define JM_INPUT_LOGS_ROW_H

#include "input/logs/layout.h"
#include "input/timestamp.h"

enum jm_log_entity {
    JM_LOG_BOARD,
    JM_LOG_GPU_INSTANCE,
    JM_LOG_COMPUTE_INSTANCE,
    JM_LOG_NO_GPU
};

/* As dcgmi spells them. */
extern const char *const jm_log_entity_names[JM_LOG_NO_GPU];

/* Why a cell that has something in it gave no value. */
enum jm_log_flaw {
    JM_LOG_UNREADABLE,
    JM_LOG_OUT_OF_RANGE,
    JM_LOG_AMBIGUOUS,
    JM_LOG_FLAW_COUNT
};

/* What tells the sample that a row belongs to. */
struct jm_log_place {
    struct jm_timestamp stamp;
    bool own_stamp;     /* else it is from the last line that held only a time */
    bool after_break;   /* a header, a time or a rule came after the row before */
    bool starts_sample; /* for certain */
    int headers;        /* how many came straight before */
    int number;         /* the GPU's index or DCGM's entity id, or JM_NONE */
};

struct jm_log_row {
    struct jm_log_place place;
    enum jm_log_entity entity;
    struct jm_cell labels[JM_LOG_LABELS_END]; /* empty where the log does not say */
    struct jm_value values[JM_METRIC_COUNT];
    enum jm_metric given[JM_METRIC_COUNT]; /* the few of those that may be present */
    size_t given_count;
    struct jm_value memory_bytes, xid;
    bool lost; /* a cell says so of its GPU */
    enum jm_metric
        share_of;       /* a counter that the log gives as a share of time, or JM_METRIC_COUNT */
    double share;       /* 1 for all of the time */
    size_t list_length; /* of the line's lists; 1 where there are none */
    int numbers;        /* cells that held one */
    int flaws[JM_LOG_FLAW_COUNT];
    struct jm_cell flawed[JM_LOG_FLAW_COUNT];
    char fault[160]; /* why the line is not a row */
};

/* What reading carries from row to row. It starts as all zeros. */
struct jm_log_notation {
    char decimal_mark;  /* once a cell has shown it */
    bool ignores_times; /* they cannot be read, and there is an interval to go by */
};

/* Splits the line into one cell for each column of the layout. Else sets `row->fault`. */
bool jm_log_row_split(struct jm_log_row *row, const struct jm_log_layout *layout, const char *line,
                      struct jm_cells *cells);

/* Reads those cells, and of any list the item at `item`. Else sets `row->fault`. */
bool jm_log_row_read(struct jm_log_row *row, const struct jm_log_layout *layout,
                     const struct jm_cells *cells, size_t item, struct jm_log_notation *notation);

#endif
