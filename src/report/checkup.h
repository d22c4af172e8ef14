/* What `doctor` prints: what can be measured here, why not the rest, and whom to ask. */
#ifndef JM_REPORT_CHECKUP_H
#define JM_REPORT_CHECKUP_H

#include "host/checkup.h"
#include "report/text.h"

/* `trial` holds a few ticks of the whole node. */
void jm_report_checkup(const struct jm_check checks[JM_HOST_CHECKS], const struct jm_summary *trial,
                       const struct jm_text_options *options, FILE *out);

#endif
