/* The words around a picture: what it shows, and what a reader must know to trust it. */
#ifndef JM_REPORT_CHARTS_CAPTIONS_H
#define JM_REPORT_CHARTS_CAPTIONS_H

#include <jansson.h>

#include "report/charts/sources.h"
#include "report/wording.h"

/* The job's title. An input that does not say what was watched is also named by its file. */
struct jm_phrase jm_pictures_title(const struct jm_pictures *pictures);

/* Sets the label, title, subtitle, note and cautions. `gpu` is NULL for the overview. False when
 * memory ran out. */
bool jm_captions_add(json_t *picture, const struct jm_pictures *pictures,
                     const struct jm_source *gpu, const jm_timeline *timeline);

#endif
