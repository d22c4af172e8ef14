/*
 * Pictures of a job, described in JSON for the plot helper and the page to draw. All text in them
 * is printable. Runs of values are packed as packing.h says, and axes start at 0.
 *
 *   picture:  label, title, subtitle, note, cautions[], duration_s, times[], marks[],
 *             heat_maps[], charts[]
 *   mark:     time_s, label, alarm
 *   chart:    title, remark, unit, factor? (to that unit), top,
 *             tick, lines[], limit? {label, figure, value}
 *   line:     label, figure, colour?, step, mean, low?, high?    (a value for each of the times)
 *   heat map: title, remark, unit, top, step, ramp[], rows[]
 *   row:      label, node, figure, outlier, callout?, cells      (of one length, over duration_s)
 */
#ifndef JM_REPORT_CHARTS_PICTURE_H
#define JM_REPORT_CHARTS_PICTURE_H

#include <jansson.h>

#include "report/charts/sources.h"

struct jm_overview_options {
    size_t points;     /* about the most that a line has */
    size_t heat_maps;  /* the most that there are */
    size_t heat_cells; /* the most in a row */
    bool host_only;
};

/* The job's summaries must have been through jm_plan_prepare. False when memory ran out; close it
 * either way. */
bool jm_pictures_open(struct jm_pictures *pictures, const struct jm_job *job,
                      const struct jm_plan *plan, const char *path);
void jm_pictures_close(struct jm_pictures *pictures);

/* The caller owns these; NULL when memory ran out. Their charts may be none. */
json_t *jm_picture_overview(const struct jm_pictures *pictures,
                            const struct jm_overview_options *options);
json_t *jm_picture_of_gpu(const struct jm_pictures *pictures, const struct jm_source *gpu,
                          size_t points);

static inline bool jm_picture_is_empty(const json_t *picture)
{
    return json_array_size(json_object_get(picture, "charts")) == 0;
}

#endif
