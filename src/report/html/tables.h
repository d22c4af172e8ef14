/* The page's tables of processes and events, which hold more than a terminal has room for. */
#ifndef JM_REPORT_HTML_TABLES_H
#define JM_REPORT_HTML_TABLES_H

#include "report/page.h"

void jm_write_all_processes(struct jm_page *page, const struct jm_job *job);
void jm_write_all_events(struct jm_page *page, const struct jm_job *job);

#endif
