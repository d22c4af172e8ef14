/* The options that name findings, or act on them. */
#ifndef JM_CLI_FINDING_OPTIONS_H
#define JM_CLI_FINDING_OPTIONS_H

#include "cli/cli.h"
#include "run/alerts.h"

/* The input of each is a struct jm_alert_options. */
extern const struct argp jm_on_finding_argp;
extern const struct argp jm_stop_on_argp;

/* The findings in a list of ids with commas between. Any other id is a usage error of `option`. */
jm_rule_set jm_cli_findings(const struct argp_state *state, const char *option, const char *list);

#endif
