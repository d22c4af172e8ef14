/* Makes signals act on a launched job as they would without jobmeter above it. */
#ifndef JM_LAUNCH_SIGNALS_H
#define JM_LAUNCH_SIGNALS_H

#include "launch/parent.h"

/* Sends the job a signal that the parent got, unless the job has had it already. */
void jm_forward_signal(struct jm_parent *parent, const siginfo_t *info);

/* The shell watches the parent, so that must stop when the job does. Returns once it goes on. */
void jm_stop_with_job(struct jm_parent *parent);

/* Lets a signal have its default effect on this process, whatever was set or blocked. */
void jm_raise_default(int signal);

#endif
