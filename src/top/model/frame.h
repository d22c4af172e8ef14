/*
 * A frame: all that the screen shows of one moment. It is a copy, so the thread that draws it
 * never waits for the one that samples or reads.
 */
#ifndef JM_TOP_MODEL_FRAME_H
#define JM_TOP_MODEL_FRAME_H

#include "analysis/tensor.h"
#include "base/quantity.h"
#include "top/model/history.h"

/* Arrays of doubles are indexed by these, in the catalogue's units, with NAN for missing. */
enum jm_top_figure {
    JM_TOP_UTIL,
    JM_TOP_SM,
    JM_TOP_TENSOR,
    JM_TOP_DRAM,
    JM_TOP_GPU_MEMORY,
    JM_TOP_POWER,
    JM_TOP_CPU, /* in cores. The figures above are a GPU's traces, and these two a host's */
    JM_TOP_MEMORY,
    JM_TOP_GRAPHED,

    JM_TOP_GPU_MEMORY_LIMIT = JM_TOP_GRAPHED,
    JM_TOP_POWER_LIMIT,
    JM_TOP_CPU_LIMIT,
    JM_TOP_MEMORY_LIMIT,
    JM_TOP_MEM_TRAFFIC,
    JM_TOP_TEMP,
    JM_TOP_SM_CLOCK,
    JM_TOP_CLOCK_REASONS,
    JM_TOP_FIGURES
};

struct jm_frame_node {
    char name[80];
    int64_t time_ms; /* of its latest tick, from its own start */
    int64_t step_ms; /* the usual time between its ticks */
    int64_t age_ms;  /* of that tick; below 0 before the node has started */
    bool awaited;    /* its next tick is due by the clock on the wall, so the age grows */
    bool ended;
    bool cut_short; /* other nodes recorded an end, and this one stops without */
    double figures[JM_TOP_FIGURES];
    struct jm_history history;
};

struct jm_frame_gpu {
    const struct jm_frame_node *node;
    struct jm_gpu info;
    bool stale; /* the node's latest tick had no reading of it, so these are older ones */
    bool lost;
    int64_t age_ms; /* of the figures, at that tick */
    double figures[JM_TOP_FIGURES];
    struct jm_history history;
};

/* A process on one GPU, or on none. */
struct jm_frame_process {
    const struct jm_frame_node *node;
    const struct jm_frame_gpu *gpu;
    int pid;
    bool known, in_job;
    char name[32];
    char user[33];
    char *command;
    struct jm_tensor tensor; /* on a GPU */
    double figures[JM_TOP_FIGURES];
};

/* The gravest first. */
enum jm_alert_level {
    JM_ALERT_FAULT,
    JM_ALERT_FINDING,
    JM_ALERT_NOTE,
    JM_ALERT_LEVELS
};

struct jm_alert {
    enum jm_alert_level level;
    char label[64];
    char text[768];
    char advice[320];
};

struct jm_frame {
    char title[512];
    char end[96];             /* how the job ended, once it has */
    const char *memory_label; /* says so where the figure is a sum or an estimate */
    bool live;
    int64_t captured_ns;
    struct jm_header header; /* of the node that started first */

    /* These count from the start of that node. A live frame is always at the last tick. */
    int64_t position_ms, first_ms, last_ms;
    double overview[JM_HISTORY_POINTS]; /* how busy the whole of a replay is, from 0 to 1 */

    JM_ARRAY(struct jm_frame_node) nodes;
    JM_ARRAY(struct jm_frame_gpu) gpus; /* the job's, by node, index and MIG instance */
    JM_ARRAY(struct jm_frame_process) processes;
    JM_ARRAY(struct jm_alert) alerts;
};

void jm_frame_free(struct jm_frame *frame);

/* Whether any node is awaited. */
bool jm_frame_awaits_more(const struct jm_frame *frame);

/* "yes (counter)", "likely (guess)"; empty for a process on no GPU. */
struct jm_quantity jm_frame_verdict_text(const struct jm_frame_process *process);

/* Makes every figure missing. */
void jm_figures_clear(double *figures);

/* Whether a tick of that age is so overdue that its figures are no longer the present. */
bool jm_frame_node_is_stale(const struct jm_frame_node *node, int64_t age_ms);

#endif
