/* jobmeter doctor */
#include <unistd.h>

#include "analysis/summary.h"
#include "cli/commands.h"
#include "cli/monitor_options.h"
#include "cli/terminal.h"
#include "report/checkup.h"

/* GPM and DCGM give their first values a few readings in, and a hung DCGM shows later still. */
enum {
    TRIAL_INTERVAL_MS = 250,
    TRIAL_MS = 1500,
    LONGEST_TRIAL_MS = 8000
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    (void)text;
    if (key != ARGP_KEY_INIT)
        return ARGP_ERR_UNKNOWN;
    state->child_inputs[0] = state->input;
    return 0;
}

static const struct argp parser = {
    .parser = parse_option,
    .children = (const struct argp_child[]){{.argp = &jm_gpu_argp}, {0}},
    .doc = "Say what can be measured here, why not the rest, and what to ask the admin for.\v"
           "Run it where the job runs: on a cluster, as 'srun --gpus=1 jobmeter doctor'.",
};

struct trial {
    struct jm_sink sink;
    struct jm_summary *summary;
    struct jm_monitor *monitor;
};

/* Whether each GPU that is being read has given its counters, or a reason has come. */
static bool is_settled(const struct jm_summary *trial)
{
    bool waiting = false;
    for (size_t id = 0; id < trial->gpus.count; id++) {
        const struct jm_stat *stats = trial->gpus.items[id].stats;
        waiting |= stats[JM_GPU_MEM_USED].count > 0 && stats[JM_GPU_SM_ACTIVE].count == 0 &&
                   !jm_summary_event(trial, JM_EVENT_COUNTERS);
    }
    return trial->state.gpus.count == 0 || (trial->state.time_ms >= TRIAL_MS && !waiting);
}

static void put(struct jm_sink *sink, const struct jm_record *record)
{
    struct trial *trial = JM_CONTAINER_OF(sink, struct trial, sink);
    trial->summary->sink.put(&trial->summary->sink, record);
    if (record->type == JM_RECORD_TICK_END && is_settled(trial->summary))
        jm_monitor_stop(trial->monitor);
}

static int run(int argc, char **argv)
{
    struct jm_monitor_options options = {
        .interval_ms = TRIAL_INTERVAL_MS, .duration_ms = LONGEST_TRIAL_MS, .await_driver = true};
    struct jm_error error = {.message = "out of memory"};
    jm_cli_parse(&parser, argc, argv, 0, &options);
    struct trial trial = {.sink.put = put, .summary = jm_summary_open()};
    trial.monitor = trial.summary ? jm_monitor_open(&options, &trial.sink, &error) : NULL;
    int status = trial.monitor ? JM_EXIT_OK : jm_cli_fail(&error);
    if (trial.monitor) {
        struct jm_check checks[JM_HOST_CHECKS];
        struct jm_text_options text = jm_cli_text_options(STDOUT_FILENO);
        jm_host_checkup(checks);
        jm_monitor_run(trial.monitor);
        jm_report_checkup(checks, trial.summary, &text, stdout);
    }
    jm_monitor_close(trial.monitor);
    jm_summary_close(trial.summary);
    return status;
}

const struct jm_command jm_doctor_command = {
    "doctor", "say what can be measured here, and why not the rest", &parser, run};
