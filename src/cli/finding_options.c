#include "cli/finding_options.h"

#include <string.h>

#include "analysis/findings/findings.h"

enum {
    KEY_ON_FINDING = 0x380,
    KEY_STOP_ON
};

jm_rule_set jm_cli_findings(const struct argp_state *state, const char *option, const char *list)
{
    jm_rule_set findings = 0;
    for (const char *id = list;; id++) {
        id += strspn(id, " ");
        size_t length = strcspn(id, ","), rule = 0;
        while (jm_finding_id(rule) && (strlen(jm_finding_id(rule)) != length ||
                                       memcmp(jm_finding_id(rule), id, length) != 0))
            rule++;
        if (!jm_finding_id(rule))
            jm_cli_usage_error(state, "%s: '%.*s' is not a finding; these are: %s", option,
                               (int)length, id, jm_finding_ids(UINT32_MAX, ", ").text);
        findings |= JM_RULE_BIT(rule);
        id += length;
        if (!*id)
            return findings;
    }
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    struct jm_alert_options *options = state->input;
    if (key == KEY_ON_FINDING)
        options->command = text;
    else if (key == KEY_STOP_ON)
        options->stop_on |= jm_cli_findings(state, "--stop-on", text);
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static const struct argp_option on_finding_options[] = {
    {"on-finding", KEY_ON_FINDING, "COMMAND", 0,
     "Run this shell command for each warning, with the finding as JSON on its stdin", 0},
    {0},
};

static const struct argp_option stop_on_options[] = {
    {"stop-on", KEY_STOP_ON, "ID,...", 0,
     "End the job on any of these findings, such as possible_hang, and exit with 124", 0},
    {0},
};

const struct argp jm_on_finding_argp = {.options = on_finding_options, .parser = parse_option};
const struct argp jm_stop_on_argp = {.options = stop_on_options, .parser = parse_option};
