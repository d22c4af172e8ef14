/* A job's summary, as people read it on a terminal. */
#ifndef JM_REPORT_TEXT_H
#define JM_REPORT_TEXT_H

#include <stdio.h>

#include "analysis/job.h"
#include "report/page.h"

void jm_report_text(const struct jm_job *job, const struct jm_text_options *options, FILE *out);

/* All that is known of each process with that pid. */
void jm_report_pid(const struct jm_job *job, int pid, const struct jm_text_options *options,
                   FILE *out);

#endif
