/*
 * Starts a `jobmeter record --job` for each job on the node. The recorders outlive the service, and
 * each holds a lock on its file, by which the next service knows to leave that job alone.
 */
#ifndef JM_SERVE_JOB_RECORDERS_H
#define JM_SERVE_JOB_RECORDERS_H

#include "base/array.h"
#include "base/child.h"
#include "base/error.h"
#include "monitor/options.h"

/* Its owner sets the first three. */
struct jm_job_recorders {
    const char *folder; /* NULL records nothing */
    const struct jm_monitor_options *options;
    void (*tell)(const char *message);
    JM_ARRAY(struct jm_child) children;
    struct jm_error told;
};

/* Makes the folder if need be, and checks that it can be written to. */
int jm_job_recorders_check(const char *folder, struct jm_error *error);

/* Returns whether the job now has a recorder. If not, it has said why; try again later. */
bool jm_job_recorders_start(struct jm_job_recorders *recorders, const char *id, const char *node,
                            int uid);
void jm_job_recorders_reap(struct jm_job_recorders *recorders);

#endif
