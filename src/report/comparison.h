/* Runs side by side. */
#ifndef JM_REPORT_COMPARISON_H
#define JM_REPORT_COMPARISON_H

#include "report/sweep.h"

enum {
    JM_MOST_COMPARED = 26
}; /* one for each letter */

/* The sweep has from two to that many runs. */
void jm_report_comparison(const struct jm_sweep *sweep, const struct jm_text_options *options,
                          FILE *out);

#endif
