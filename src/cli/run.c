/* jobmeter run */
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/monitor_options.h"
#include "cli/profile_options.h"
#include "cli/terminal.h"
#include "collect/launcher.h"
#include "collect/recording.h"
#include "model/secrets.h"

/* Less than the job's parent waits for the recorder. */
#define DISK_PATIENCE_NS JM_NS_PER_S

struct options {
    struct jm_monitor_options monitor;
    struct jm_profile_request profile;
    const char *output;
    bool quiet;
    char **command;
    struct jm_text_options text;
};

static const struct argp_option option_list[] = {
    {"output", 'o', "FILE", 0, JM_OUTPUT_HELP, 0},
    {"quiet", 'q', NULL, 0, "Print no summary", 0},
    {0},
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    struct options *options = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = state->child_inputs[1] = &options->monitor;
        state->child_inputs[2] = &options->profile;
        return 0;
    case 'o':
        if (strcmp(text, "-") == 0)
            jm_cli_usage_error(state, "standard output is the job's; give -o a file");
        options->output = text;
        return 0;
    case 'q':
        options->quiet = true;
        return 0;
    case ARGP_KEY_ARG:
        options->command = &state->argv[state->next - 1];
        state->next = state->argc;
        return 0;
    case ARGP_KEY_NO_ARGS:
        jm_cli_usage_error(state, "name a command, as in 'jobmeter run -- python train.py'");
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_child children[] = {
    {.argp = &jm_interval_argp}, {.argp = &jm_gpu_argp}, {.argp = &jm_profile_argp}, {0}};

static const struct argp parser = {
    .options = option_list,
    .parser = parse_option,
    .children = children,
    .args_doc = "-- COMMAND [ARGUMENT...]",
    .doc = "Run a command as ever, record it, and then print a summary on stderr.\v"
           "The exit status is the command's; 125 if jobmeter could not start it, 126 if it "
           "cannot be run, 127 if it was not found.",
};

static void say(void *witness, const char *message)
{
    char printable[1024];
    char line[1100];
    jm_text_printable(printable, sizeof printable, message);
    snprintf(line, sizeof line, "jobmeter: %s\n", printable);
    jm_witness_say(witness, line);
}

static void name_the_file(struct jm_witness *witness, const struct jm_output_file *file)
{
    char message[PATH_MAX + 64];
    snprintf(message, sizeof message, "recorded in %s%s", file->path,
             file->renamed ? JM_RENAMED_NOTE : "");
    say(witness, message);
}

static void sum_up(struct jm_witness *witness, struct jm_summary *summary,
                   const struct jm_text_options *options)
{
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        return;
    fputc('\n', out);
    jm_report_text(&(struct jm_job){&summary, 1}, options, out);
    if (fclose(out) == 0)
        jm_witness_say(witness, text);
    free(text);
}

/* Runs in the recorder, which exits straight after, so nothing is closed. */
static void record(struct jm_witness *witness, void *context)
{
    struct options *options = context;
    /* Folded as it comes, so that the summary needs neither the disk nor time to read it. */
    struct jm_summary *summary = options->quiet ? NULL : jm_summary_open();
    struct jm_recording recording = {
        .warn = say, .context = witness, .also = summary ? &summary->sink : NULL};
    struct jm_error error;
    /* Each thread's arena would reserve 64 MiB of the job's `ulimit -v`. */
    mallopt(M_ARENA_MAX, 1);
    jm_cli_raise_descriptor_limit();
    options->monitor.target = (struct jm_target){
        .kind = JM_TARGET_COMMAND, .pid = witness->job, .launch = witness->launch};
    struct jm_sink *sink = jm_profile_sink(&options->profile, &recording, witness);
    struct jm_monitor *monitor = jm_monitor_open(&options->monitor, sink, &error);
    if (!monitor) {
        say(witness, error.message);
        return;
    }
    struct jm_header *header = jm_monitor_header(monitor);
    struct jm_masking masking = {0};
    for (char **argument = options->command; *argument; argument++)
        jm_arguments_add_masked(&header->command, *argument, &masking);
    if (jm_recording_start(&recording, options->output, header, witness->launch->parent, &error) !=
            0 ||
        !jm_witness_start(witness, monitor)) {
        say(witness, "out of memory or threads; the job runs unrecorded");
        return;
    }
    jm_monitor_run(monitor);
    struct jm_writer_status status;
    bool whole = jm_recording_finish(&recording, DISK_PATIENCE_NS, &status);
    if (summary)
        sum_up(witness, summary, &options->text);
    if (status.phase == JM_WRITER_OPEN && ((whole && !options->quiet) || status.file.renamed))
        name_the_file(witness, &status.file);
}

static int run(int argc, char **argv)
{
    struct options options = {0};
    struct jm_error error;
    int wait_status;
    argp_err_exit_status = JM_EXIT_OWN_FAULT;
    jm_cli_parse(&parser, argc, argv, ARGP_IN_ORDER, &options);
    options.text = jm_cli_text_options(STDERR_FILENO);
    options.text.height -= 2; /* for the recording's name and the shell's prompt */
    struct jm_launch_plan plan = {
        .argv = options.command, .recorder_fd = -1, .record = record, .context = &options};
    jm_profile_prepare(&options.profile, &plan);
    int failure = jm_launch(&plan, &wait_status, &error);
    if (failure) {
        jm_cli_fail(&error);
        return failure;
    }
    return jm_end_like(wait_status);
}

const struct jm_command jm_run_command = {"run", "run a command, record it and sum it up", &parser,
                                          run};
