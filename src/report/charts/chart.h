/* Describes one chart. picture.h gives the layout of the description. */
#ifndef JM_REPORT_CHARTS_CHART_H
#define JM_REPORT_CHARTS_CHART_H

#include <jansson.h>

#include "report/charts/sources.h"

/*
 * Appends to `charts`, unless there is nothing to draw. Several sources give their mean and their
 * range. False when memory ran out.
 */
bool jm_chart_add(json_t *charts, const struct jm_chart_plan *chart, struct jm_sources sources,
                  const jm_timeline *timeline);

/* Appends to `maps` a row per source that has the line's metric, if there are two or more. */
bool jm_heat_map_add(json_t *maps, const struct jm_chart_plan *chart,
                     const struct jm_line_plan *line, struct jm_sources sources,
                     const jm_timeline *timeline);

#endif
