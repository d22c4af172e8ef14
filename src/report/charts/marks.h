/* The events that a picture marks on its time axis. */
#ifndef JM_REPORT_CHARTS_MARKS_H
#define JM_REPORT_CHARTS_MARKS_H

#include <jansson.h>

#include "analysis/job.h"
#include "report/charts/sources.h"

/*
 * Of the sources' nodes, without what concerns only other GPUs. Events too close to tell apart
 * share a mark. The caller owns the array; NULL when memory ran out.
 */
json_t *jm_marks_describe(const struct jm_job *job, struct jm_sources sources, int64_t duration_ms);

#endif
