/* jobmeter mark */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"
#include "host/marks/sender.h"

enum {
    OPTION_COUNT = 0x100
};

static const struct argp_option option_list[] = {
    {"count", OPTION_COUNT, "NAME=N", 0, "Count work, as in samples=512; may be repeated", 0},
    {0},
};

static const char *checked_name(const struct argp_state *state, const char *name)
{
    if (!*name)
        jm_cli_usage_error(state, "a name cannot be empty");
    return name;
}

static void take_count(const struct argp_state *state, struct jm_mark_sender *sender, char *text)
{
    char *equals = strrchr(text, '='), *end = NULL;
    double count = equals ? strtod(equals + 1, &end) : NAN;
    if (!equals || end == equals + 1 || *end || !isfinite(count) || count < 0)
        jm_cli_usage_error(state, "--count takes NAME=N with N from 0, not '%s'", text);
    *equals = '\0';
    jm_mark_count(sender, checked_name(state, text), count);
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    struct jm_mark_sender *sender = state->input;
    if (key == OPTION_COUNT)
        take_count(state, sender, text);
    else if (key == ARGP_KEY_ARG && state->arg_num == 0)
        jm_mark_job_phase(sender, checked_name(state, text));
    else if (key == ARGP_KEY_ARG)
        jm_cli_usage_error(state, "name one phase; put a name with spaces in quotes");
    else if (key == ARGP_KEY_END && sender->own.used == 0)
        jm_cli_usage_error(state, "name a phase, or give --count");
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static const struct argp parser = {
    .options = option_list,
    .parser = parse_option,
    .args_doc = "[NAME]",
    .doc = "From inside a job, start a phase or count work.\v"
           "A phase lasts until the job's next. Outside 'jobmeter run' and 'jobmeter record' this "
           "does nothing, so it can stay in a script.",
};

static int run(int argc, char **argv)
{
    struct jm_mark_sender sender = {.own.is_final = true};
    jm_cli_parse(&parser, argc, argv, 0, &sender);
    jm_marks_hand_over(&sender);
    return JM_EXIT_OK;
}

const struct jm_command jm_mark_command = {"mark", "start a phase or count work, from inside a job",
                                           &parser, run};
