/* One finding as it is told while the job runs. */
#ifndef JM_RUN_ALERT_H
#define JM_RUN_ALERT_H

#include "analysis/findings/diagnosis.h"

struct jm_alert {
    enum jm_rule_id rule;
    const char *id;
    char line[1100];   /* for stderr */
    char *json;        /* for --on-finding; NULL if memory ran out. Free it. */
    double hung_for_s; /* of a hang */
};

struct jm_alert jm_alert_of(const struct jm_job *job, const struct jm_diagnosis *diagnosis,
                            const struct jm_finding *finding);

#endif
