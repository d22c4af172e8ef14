/* Writing HTML: text that stays text, and the text summary's blocks as paragraphs and tables. */
#ifndef JM_REPORT_HTML_MARKUP_H
#define JM_REPORT_HTML_MARKUP_H

#include "report/page.h"

struct jm_markup {
    struct jm_page_sink sink;
    struct jm_page page; /* what is written on this becomes markup */
    FILE *out;
    const char *heading; /* of a section that is left out unless something goes into it */
    bool in_line;
};

void jm_markup_start(struct jm_markup *markup, FILE *out);

/* `open` and `close` are markup; the text between them is escaped. */
void jm_markup_put(struct jm_markup *markup, const char *open, const char *text, const char *close);

#endif
