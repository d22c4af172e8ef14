/* Two runs side by side, with the changes. */
#ifndef JM_REPORT_COMPARISON_H
#define JM_REPORT_COMPARISON_H

#include "report/digest.h"
#include "report/text.h"

void jm_report_comparison(const struct jm_digest *a, const struct jm_digest *b,
                          const struct jm_text_options *options, FILE *out);

#endif
