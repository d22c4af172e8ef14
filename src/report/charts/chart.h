/* Describes one chart. picture.h gives the layout of the description. */
#ifndef JM_REPORT_CHARTS_CHART_H
#define JM_REPORT_CHARTS_CHART_H

#include <jansson.h>

#include "report/charts/sources.h"

extern const char *const jm_chart_colours[JM_MAX_LINES];

/*
 * Appends to `charts`, unless there is nothing to draw. Several sources give their mean and their
 * range. False when memory ran out.
 */
bool jm_chart_add(json_t *charts, const struct jm_chart_plan *chart, struct jm_sources sources,
                  const jm_timeline *timeline);

/* Appends a chart of the job's phases, and one of its throughput for each of its first counts. */
bool jm_work_charts_add(json_t *charts, const struct jm_pictures *pictures,
                        const jm_timeline *timeline);

/* For each column, a count per second, or the percentage in a phase. Returns the highest. */
double jm_mark_rates(double *rates, const struct jm_pictures *pictures, const struct jm_mark *mark,
                     const jm_timeline *timeline);

/* A line with a value for each time, NAN for none. NULL when memory ran out. */
json_t *jm_plain_line(const char *label, const char *figure, const char *colour,
                      const double *values, size_t count, const struct jm_axis *axis);
/* Takes over `lines`. */
json_t *jm_plain_chart(const char *title, const struct jm_axis *axis, json_t *lines);

/* Appends to `maps` a row per source that has the line's metric, if there are two or more. */
bool jm_heat_map_add(json_t *maps, const struct jm_chart_plan *chart,
                     const struct jm_line_plan *line, struct jm_sources sources,
                     const jm_timeline *timeline);

#endif
