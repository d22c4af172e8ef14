/* The pictures that a page carries, as fine as its size allows. */
#ifndef JM_REPORT_HTML_PAGE_PICTURES_H
#define JM_REPORT_HTML_PAGE_PICTURES_H

#include "analysis/findings/findings.h"
#include "report/charts/picture.h"

enum {
    JM_MAX_PAGE_GPUS = 32 /* with more, only GPUs that a finding names get charts of their own */
};

/* {start, overview, gpus[]}. The caller owns it; NULL when memory ran out. */
json_t *jm_page_pictures(const struct jm_pictures *pictures, const struct jm_diagnosis *diagnosis);

#endif
