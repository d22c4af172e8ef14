/* jobmeter compat: picks the script to stand in for. */
#include "compat/compat.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "cli/commands.h"

static const struct jm_command *const scripts[] = {
    &jm_resource_monitor_command,
    &jm_gpu_collect_command,
    &jm_dcgm_plot_command,
    &jm_tensorcore_monitor_command,
    NULL,
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    int *status = state->input;
    if (key == ARGP_KEY_NO_ARGS)
        jm_cli_usage_error(state, "name a script; 'jobmeter compat --help' lists them");
    if (key != ARGP_KEY_ARG)
        return ARGP_ERR_UNKNOWN;
    const struct jm_command *const *script = scripts;
    while (*script && strcmp((*script)->name, text) != 0)
        script++;
    if (!*script)
        jm_cli_usage_error(state, "'%s' is not a script; 'jobmeter compat --help' lists them",
                           text);
    char name[64];
    char **argv = &state->argv[state->next - 1];
    snprintf(name, sizeof name, "%s %s", state->name, text);
    argv[0] = name;
    /* The scripts take -h, where argp has -?. */
    for (char **argument = argv; *argument; argument++)
        if (strcmp(*argument, "-h") == 0)
            *argument = "--help";
    *status = (*script)->run(state->argc - state->next + 1, argv);
    argv[0] = text;
    state->next = state->argc;
    return 0;
}

static char *add_script_list(int key, const char *text, void *input)
{
    (void)input;
    char *list;
    size_t length;
    FILE *out = key == ARGP_KEY_HELP_POST_DOC ? open_memstream(&list, &length) : NULL;
    if (!out)
        return (char *)text;
    fputs("Scripts:\n", out);
    for (const struct jm_command *const *script = scripts; *script; script++)
        fprintf(out, "  %-20s %s\n", (*script)->name, (*script)->summary);
    fprintf(out, "\n%s", text);
    return fclose(out) == 0 ? list : NULL;
}

static const struct argp parser = {
    .parser = parse_option,
    .args_doc = "SCRIPT [OPTION...]",
    .doc = "Stand in for one of the scripts that jobmeter replaces, with its flags and outputs.\v"
           "Each script has its own --help.",
    .help_filter = add_script_list,
};

static int run(int argc, char **argv)
{
    int status = JM_EXIT_OK;
    jm_cli_parse(&parser, argc, argv, ARGP_IN_ORDER, &status);
    return status;
}

const struct jm_command jm_compat_command = {"compat", "stand in for one of the original scripts",
                                             &parser, run};

void jm_compat_warn_of_gap(const struct jm_record *record)
{
    static const char *const kinds[] = {JM_EVENT_GPU_GAP, JM_EVENT_GPU_LOST, JM_EVENT_HOST_GAP,
                                        JM_EVENT_WARNING};
    if (record->type != JM_RECORD_EVENT)
        return;
    for (size_t i = 0; i < JM_COUNT_OF(kinds); i++)
        if (strcmp(record->event->kind, kinds[i]) == 0)
            jm_cli_say("%s", record->event->message);
}
