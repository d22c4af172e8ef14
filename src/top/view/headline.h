/* The first two lines, in words: what is shown, of when, and what it all adds up to. */
#ifndef JM_TOP_VIEW_HEADLINE_H
#define JM_TOP_VIEW_HEADLINE_H

#include "top/view/cells.h"

struct jm_headline {
    char subject[640]; /* the node and the job */
    char status[128];  /* that it has ended, or is stale; else empty */
    char clock[48];    /* the time on the wall, where it is known */
    struct jm_headline_total {
        char label[128];
        struct jm_top_cell value;
    } totals[5];
    size_t total_count;
};

void jm_headline_of(const struct jm_view *view, struct jm_headline *headline);

#endif
