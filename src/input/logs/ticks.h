/* Turns the rows of a log into records: a tick for each round. */
#ifndef JM_INPUT_LOGS_TICKS_H
#define JM_INPUT_LOGS_TICKS_H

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
    struct jm_log_roster roster;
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

/* Takes over the survey's roster. */
void jm_log_ticks_start(struct jm_log_ticks *ticks, enum jm_log_format format,
                        struct jm_log_survey *survey, struct jm_sink *sink);
void jm_log_ticks_free(struct jm_log_ticks *ticks);

/* Sends the round in hand. Only the next row, or the lack of one, shows that a round is over. */
void jm_log_ticks_flush(struct jm_log_ticks *ticks);

#endif
