/* jobmeter run */
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/monitor_options.h"
#include "cli/run_recorder.h"
#include "cli/terminal.h"
#include "launch/launcher.h"
#include "run/rank.h"
#include "run/remote_recorders.h"

static const struct argp_option option_list[] = {
    {"output", 'o', "FILE", 0, JM_OUTPUT_HELP, 0},
    {"quiet", 'q', NULL, 0, "Print no summary", 0},
    {0},
};

/* The recorder holds none of the job's descriptors, so to it these names mean something else. */
static bool names_a_descriptor(const char *path)
{
    static const char *const starts[] = {"/dev/std", "/dev/fd/", "/proc/self/fd/"};
    bool found = strcmp(path, "-") == 0;
    for (size_t i = 0; i < JM_COUNT_OF(starts); i++)
        found |= jm_text_starts_with(path, starts[i]);
    return found;
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    struct jm_run_options *options = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = state->child_inputs[1] = &options->monitor;
        state->child_inputs[2] = &options->profile;
        return 0;
    case 'o':
        if (names_a_descriptor(text))
            jm_cli_usage_error(
                state, "'%s' is one of the job's streams; give -o a file or a named pipe", text);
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

static void write_through_parent(void *parent_link, const char *text)
{
    jm_parent_link_say(parent_link, text);
}

/* Runs in the recorder, which exits straight after, so nothing is closed. */
static void record(struct jm_parent_link *parent_link, void *context)
{
    struct jm_run_options *options = context;
    struct jm_run_recorder recorder = {
        .options = options, .write = write_through_parent, .context = parent_link};
    struct jm_target target = {
        .kind = JM_TARGET_COMMAND, .pid = parent_link->job, .launch = parent_link->launch};
    if (jm_rank_serve(parent_link, jm_run_record_ranks, options) ||
        !jm_run_recorder_open(&recorder, target) ||
        !jm_run_recorder_start(&recorder, parent_link->launch->parent))
        return;
    if (!jm_parent_link_start(parent_link, recorder.monitor)) {
        jm_run_recorder_say(&recorder, "out of threads; the job runs unrecorded");
        return;
    }
    struct jm_outposts outposts = {.monitor = recorder.monitor,
                                   .recording = &recorder.recording,
                                   .options = &options->monitor,
                                   .output = options->output};
    jm_outposts_open(&outposts);
    jm_run_recorder_run(&recorder);
    jm_outposts_close(&outposts);
    jm_run_recorder_sum_up(&recorder, &outposts.files);
}

static int run(int argc, char **argv)
{
    struct jm_run_options options = {0};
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
    jm_nsys_launch_free(&options.profile.launch);
    if (failure) {
        jm_cli_fail(&error);
        return failure;
    }
    return jm_end_like(wait_status);
}

const struct jm_command jm_run_command = {"run", "run a command, record it and sum it up", &parser,
                                          run};
