#include "cli/profile_options.h"

enum {
    KEY_PROFILE = 0x340,
    KEY_DURATION,
    KEY_INTERVAL
};

static const struct argp_option option_list[] = {
    {"profile", KEY_PROFILE, NULL, 0,
     "Take up to 10 Nsight Systems captures while the job is busy on a GPU", 0},
    {"profile-duration", KEY_DURATION, "SECONDS", 0, "Length of each capture (default: 10)", 0},
    {"profile-interval", KEY_INTERVAL, "SECONDS", 0,
     "Time from one capture's start to the next (default: 60)", 0},
    {0},
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    struct jm_profile_request *request = state->input;
    struct jm_profile_options *options = &request->options;
    switch (key) {
    case KEY_PROFILE:
        request->wanted = true;
        return 0;
    case KEY_DURATION:
        options->duration_ms = jm_cli_seconds(state, "--profile-duration", text, 0.1, 600);
        return 0;
    case KEY_INTERVAL:
        options->interval_ms = jm_cli_seconds(state, "--profile-interval", text, 0.1, 1e7);
        return 0;
    case ARGP_KEY_END:
        if (!request->wanted && (options->duration_ms || options->interval_ms))
            jm_cli_usage_error(state,
                               "--profile-duration and --profile-interval go with --profile");
        options->duration_ms = options->duration_ms ? options->duration_ms : 10000;
        options->interval_ms = options->interval_ms ? options->interval_ms : 60000;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp jm_profile_argp = {.options = option_list, .parser = parse_option};

void jm_profile_prepare(struct jm_profile_request *request, struct jm_launch_plan *plan)
{
    struct jm_error error;
    if (!request->wanted)
        return;
    if (jm_nsys_launch(&request->launch, plan->argv, &error) != 0) {
        jm_cli_say("%s, so the job runs without --profile", error.message);
        return;
    }
    request->options.launch = &request->launch;
    plan->environment = request->launch.environment.items;
    plan->recorder_fd = request->launch.fd;
}

struct jm_sink *jm_profile_sink(const struct jm_profile_request *request,
                                struct jm_recording *recording)
{
    struct jm_sink *plain = jm_recording_sink(recording);
    struct jm_sink *profiler =
        request->options.launch ? jm_profiler_open(&request->options, recording) : NULL;
    return profiler ? profiler : plain;
}
