/* The stretches of time that the points of a figure stand for. */
#ifndef JM_REPORT_CHARTS_TIMELINE_H
#define JM_REPORT_CHARTS_TIMELINE_H

#include "analysis/series.h"

/* It starts as all zeros. Release with free(timeline.items). */
typedef JM_ARRAY(struct jm_column) jm_timeline;

/*
 * A node's own ticks, `offset_ms` later, merged where there are more than about `most`. A hole in
 * the recording gets a column too, which stays without values. False when memory ran out.
 */
bool jm_timeline_of_series(jm_timeline *timeline, const struct jm_series *series, int64_t offset_ms,
                           size_t most);

/* Up to `most` columns of one length. False when memory ran out. */
bool jm_timeline_even(jm_timeline *timeline, int64_t duration_ms, size_t most);

#endif
