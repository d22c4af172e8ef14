/* A page of many runs: their table, and their curves laid over each other. */
#ifndef JM_REPORT_HTML_SWEEP_PAGE_H
#define JM_REPORT_HTML_SWEEP_PAGE_H

#include "report/sweep.h"

/* Keeps a run's curves with it. The job must have been through jm_html_prepare. False without
 * memory. */
bool jm_sweep_page_keep(struct jm_sweep_run *run, const struct jm_job *job);

bool jm_report_sweep_html(struct jm_sweep *sweep, FILE *out);

#endif
