/* The compute statement for a paper, and emissions and cost by the user's factors. */
#ifndef JM_REPORT_STATEMENT_H
#define JM_REPORT_STATEMENT_H

#include "analysis/footprint.h"
#include "report/sweep.h"

void jm_write_statement(struct jm_page *page, struct jm_sweep *sweep,
                        const struct jm_factors *factors);

/* Only the lines that the factors give; nothing without any. */
void jm_write_footprint(struct jm_page *page, struct jm_sweep *sweep,
                        const struct jm_factors *factors);

#endif
