/* Many jobs as a table: a row each, and totals. Only the rows' text is kept. */
#ifndef JM_REPORT_JOB_LIST_H
#define JM_REPORT_JOB_LIST_H

#include "analysis/card_energy.h"
#include "report/digest.h"
#include "report/page.h"

struct jm_job_list {
    struct jm_page page;
    struct jm_table table;
    struct jm_digest total;
    jm_card_stays stays;
    double util_sum, util_time_s; /* weighted by GPU time */
    size_t count, failed, with_findings;
    bool any_partial;
};

/* The list must stay where it is until its end, which prints it. Adding fails without memory. */
void jm_job_list_start(struct jm_job_list *list, const struct jm_text_options *options, FILE *out);
bool jm_job_list_add(struct jm_job_list *list, const struct jm_job *job, const char *path);
void jm_job_list_end(struct jm_job_list *list);

#endif
