/* A job's report for programs. docs/report.md lists the keys. */
#ifndef JM_REPORT_JSON_H
#define JM_REPORT_JSON_H

#include <jansson.h>

#include "analysis/job.h"

/* As jansson's flags: no control character reaches a terminal, and 0.1 is written as 0.1. */
#define JM_JSON_FLAGS (JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15))

/* With a `pid` other than 0, only that process is listed. The caller owns the result, or NULL. */
json_t *jm_report_json(const struct jm_job *job, int pid);

#endif
