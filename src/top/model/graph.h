/* The history of one figure, as columns to draw. */
#ifndef JM_TOP_MODEL_GRAPH_H
#define JM_TOP_MODEL_GRAPH_H

#include "top/model/frame.h"

enum {
    JM_GRAPH_MAX_COLUMNS = JM_HISTORY_POINTS
};

struct jm_graph_info {
    const char *title, *heading;
    enum jm_top_figure limit; /* the top of its scale; JM_TOP_FIGURES for a percentage */
};

extern const struct jm_graph_info jm_top_figures[JM_TOP_GRAPHED];

struct jm_graph_query {
    enum jm_top_figure figure;
    const struct jm_frame_node *node; /* NULL: all */
    const struct jm_frame_gpu *gpu;   /* NULL: all */
    bool whole_run;
    size_t columns;
};

/* Each number is the mean over the GPUs, or hosts, that have one. */
struct jm_graph {
    double columns[JM_GRAPH_MAX_COLUMNS]; /* NAN in a gap */
    double latest;                        /* NAN when it is missing or stale everywhere */
    double peak;                          /* of the columns; NAN when they are all gaps */
    double top;                           /* of a fitting scale */
};

void jm_graph_read(const struct jm_frame *frame, const struct jm_graph_query *query,
                   struct jm_graph *graph);

/* The time that the columns cover. */
int64_t jm_graph_span_ms(const struct jm_frame *frame, const struct jm_graph_query *query);

/* Whether any of those GPUs or hosts ever had the figure. */
bool jm_graph_exists(const struct jm_frame *frame, struct jm_graph_query query);

/* The first GPU figure that exists, from that one on and around; without GPUs, the host's. */
enum jm_top_figure jm_graph_next(const struct jm_frame *frame, enum jm_top_figure from);

#endif
