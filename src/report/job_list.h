/* Many jobs as a table: a row each, and totals. */
#ifndef JM_REPORT_JOB_LIST_H
#define JM_REPORT_JOB_LIST_H

#include "report/sweep.h"

void jm_write_job_list(struct jm_page *page, struct jm_sweep *sweep);

#endif
