/* A job's summary, as people read it on a terminal. */
#ifndef JM_REPORT_TEXT_H
#define JM_REPORT_TEXT_H

#include <stdio.h>

#include "analysis/job.h"

/* All zeros gives plain ASCII in 80 columns. */
struct jm_text_options {
    bool colour;
    bool utf8;
    int width;  /* in columns */
    int height; /* if above 0, findings are shortened as far as needed to fit that many lines */
};

void jm_report_text(const struct jm_job *job, const struct jm_text_options *options, FILE *out);

/* All that is known of each process with that pid. */
void jm_report_pid(const struct jm_job *job, int pid, const struct jm_text_options *options,
                   FILE *out);

#endif
