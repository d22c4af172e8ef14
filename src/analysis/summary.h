/* What one node's records add up to: a fold in bounded memory, valid after every tick. */
#ifndef JM_ANALYSIS_SUMMARY_H
#define JM_ANALYSIS_SUMMARY_H

#include "analysis/stat.h"
#include "model/state.h"

enum {
    JM_MAX_EVENTS = 1000
};

struct jm_gpu_summary {
    struct jm_stat stats[JM_GPU_METRICS_END];
};

struct jm_summary {
    struct jm_sink sink; /* the records go in here */
    struct jm_state state;
    double weight_ms;                      /* the time that the latest tick's gauges stand for */
    struct jm_stat stats[JM_METRIC_COUNT]; /* the job's and the node's */
    JM_ARRAY(struct jm_gpu_summary) gpus;  /* indexed by id, as in the state */
    JM_ARRAY(struct jm_event) events;      /* the first JM_MAX_EVENTS */
    int64_t events_left_out;
};

/* NULL when memory ran out. Later shortages set state.out_of_room. */
struct jm_summary *jm_summary_open(void);
void jm_summary_close(struct jm_summary *summary);

#endif
