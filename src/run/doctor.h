/* `jobmeter doctor`: measures for a moment, and reports what could and could not be read. */
#ifndef JM_RUN_DOCTOR_H
#define JM_RUN_DOCTOR_H

#include "monitor/monitor.h"
#include "report/text.h"

/* Of `options`, only those for GPUs count. */
int jm_doctor(struct jm_monitor_options options, const struct jm_text_options *text, FILE *out,
              struct jm_error *error);

#endif
