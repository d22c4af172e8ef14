/* jobmeter compat tensorcore-monitor */
#include <limits.h>
#include <signal.h>

#include "base/descriptors.h"
#include "cli/monitor_options.h"
#include "compat/compat.h"
#include "compat/tensor_captures.h"
#include "compat/tensor_tables.h"
#include "top/model/live.h"

enum {
    KEY_PROFILE_INTERVAL = 0x100,
    TABLE_INTERVAL_MS = 2000,
    DEFAULT_PROFILE_INTERVAL_MS = 60000
};

struct watch {
    struct jm_live live;
    struct jm_tensor_captures captures;
    bool announced, failed;
    struct jm_error error;
};

static const struct argp_option option_list[] = {
    {"profile-interval", KEY_PROFILE_INTERVAL, "SECONDS", 0,
     "Whole seconds between Nsight Systems captures (default: 60)", 0},
    {0},
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    struct watch *watch = state->input;
    if (key == KEY_PROFILE_INTERVAL)
        watch->captures.interval_ms =
            1000 * jm_cli_integer(state, "--profile-interval", text, 0, INT_MAX);
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static const struct argp parser = {
    .options = option_list,
    .parser = parse_option,
    .doc = "Print the GPUs and their processes every 2 s, with how likely each is to use tensor "
           "cores, as gpu_tensorcore_monitor.py does.\v"
           "Likely processes that were launched under 'nsys launch' are captured for 10 s at a "
           "time. SIGINT and SIGTERM stop it. 'jobmeter top' shows more.",
};

static void show(struct watch *watch, const struct jm_frame *frame)
{
    if (!watch->announced)
        puts("Starting GPU TensorCore Monitor...\nPress Ctrl+C to stop");
    watch->announced = true;
    /* So that no line about a capture lands inside a table. */
    flockfile(stdout);
    jm_print_tensor_tables(frame);
    funlockfile(stdout);
    jm_tensor_captures_consider(&watch->captures, frame);
}

static void take_frame(struct jm_live *live, struct jm_frame *frame)
{
    struct watch *watch = JM_CONTAINER_OF(live, struct watch, live);
    const struct jm_summary *summary = live->tracker->summary;
    const struct jm_event *no_gpu = jm_summary_event(summary, JM_EVENT_NO_GPU);
    if (!frame) {
        watch->failed = jm_fail(&watch->error, "out of memory");
    } else if (no_gpu && frame->gpus.count == 0) {
        jm_fail(&watch->error, "no GPU can be read: %s", no_gpu->message);
        watch->failed =
            jm_hint(&watch->error, "'jobmeter doctor' tells what can be measured here.");
    } else if (!summary->state.ended) {
        show(watch, frame);
    }
    if (watch->failed || fflush(stdout) != 0 || ferror(stdout))
        jm_monitor_stop(live->monitor);
    jm_frame_free(frame);
}

static int run(int argc, char **argv)
{
    struct watch watch = {.live.take = take_frame};
    jm_tensor_captures_init(&watch.captures, DEFAULT_PROFILE_INTERVAL_MS);
    struct jm_monitor_options options = {.interval_ms = TABLE_INTERVAL_MS, .await_driver = true};
    jm_cli_parse(&parser, argc, argv, 0, &watch);
    jm_plug_closed_streams();
    jm_raise_descriptor_limit();
    signal(SIGPIPE, SIG_IGN);
    watch.failed = jm_live_open(&watch.live, &options, &watch.error) != 0;
    if (!watch.failed)
        jm_cli_run_monitor(watch.live.monitor);
    if (!watch.failed)
        puts("\nShutting down monitor...");
    jm_tensor_captures_finish(&watch.captures);
    jm_live_close(&watch.live);
    if (watch.failed)
        return jm_cli_fail(&watch.error);
    puts("Monitor stopped.");
    return JM_EXIT_OK;
}

const struct jm_command jm_tensorcore_monitor_command = {
    "tensorcore-monitor", "gpu_tensorcore_monitor.py: who may use tensor cores", &parser, run};
