/* The round of a log's rows that is being gathered into a tick. */
#ifndef JM_INPUT_LOGS_TICK_STATE_H
#define JM_INPUT_LOGS_TICK_STATE_H

#include "input/logs/survey.h"
#include "input/logs/writers.h"

/* What the round in hand says about one GPU, or about the job and the node. */
struct jm_log_slot {
    bool filled;
    struct jm_value values[JM_METRIC_COUNT];
    enum jm_metric share_of;
    double share;
    struct jm_value xid;
    bool lost;

    bool was_lost;
    int64_t last_xid;
    double shared_ms;               /* the shares so far, each times its step */
    int64_t bases[JM_METRIC_COUNT]; /* what is taken off each counter: its least since a gap */
};

struct jm_log_ticks {
    struct jm_log_row_sink rows; /* the rows go in here */
    struct jm_sink *sink;
    enum jm_log_format format;
    struct jm_log_gpu_table gpu_table;
    struct jm_log_rounds rounds;
    struct jm_log_clock clock;
    struct jm_log_writers writers;
    struct jm_timestamp stamp; /* of the round in hand */
    int rows_in_round, rows_in_last_round;
    struct jm_log_slot host;
    JM_ARRAY(struct jm_log_slot) slots; /* indexed by id */
    struct jm_sample sample;

    bool seen[JM_METRIC_COUNT]; /* in any row */
    int64_t gaps, gaps_ms;
    bool boards_inferred;
    bool out_of_room; /* there are too many GPUs, or memory ran out */
};

#endif
