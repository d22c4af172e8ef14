/* A job's report as one HTML file that needs nothing else. */
#ifndef JM_REPORT_HTML_HTML_H
#define JM_REPORT_HTML_HTML_H

#include <stdio.h>

#include "analysis/job.h"

/* Before any record goes into a node's summary. `node_count` is the most that its job can have. */
void jm_html_prepare(struct jm_summary *summary, size_t node_count);

/* `path` is the input's. False when memory ran out; a failed write shows in ferror(out). */
bool jm_report_html(const struct jm_job *job, const char *path, FILE *out);

#endif
