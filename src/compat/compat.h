/* The stand-ins for the original scripts, one file each. A row in compat.c lists each. */
#ifndef JM_COMPAT_COMPAT_H
#define JM_COMPAT_COMPAT_H

#include "cli/cli.h"
#include "model/record.h"

/* Their `run` gets "jobmeter compat NAME" as argv[0]. */
extern const struct jm_command jm_resource_monitor_command;
extern const struct jm_command jm_gpu_collect_command;
extern const struct jm_command jm_dcgm_plot_command;
extern const struct jm_command jm_tensorcore_monitor_command;

/* For a script that writes CSV live: tells on stderr of an event that explains missing values. */
void jm_compat_warn_of_gap(const struct jm_record *record);

#endif
