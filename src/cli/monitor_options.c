#include "cli/monitor_options.h"

#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "host/containers/identity.h"
#include "model/record.h"
#include "sched/table.h"

enum {
    KEY_PID = 0x300,
    KEY_JOB,
    KEY_CGROUP,
    KEY_CONTAINER,
    KEY_GPUS,
    KEY_DCGM,
    KEY_NO_COUNTERS,
    KEY_NO_STACKS,
    KEY_HANG_AFTER,
    KEY_NAME
};

static const struct argp_option target_options[] = {
    {"pid", KEY_PID, "PID", 0, "Watch this process and its descendants", 0},
    {"job", KEY_JOB, "ID", 0, "Watch what this Slurm job runs on this node", 0},
    {"cgroup", KEY_CGROUP, "PATH", 0, "Watch the processes of this cgroup", 0},
    {"container", KEY_CONTAINER, "ID", 0, "Watch the container whose id starts like this", 0},
    {0},
};

static const char *job_id(const struct argp_state *state, const char *text)
{
    if (!jm_scheduler_of_id(text))
        jm_cli_usage_error(state, "--job takes a Slurm job's id, such as 42 or 42_7, not '%s'",
                           text);
    return text;
}

static const char *cgroup_of_container(const struct argp_state *state, const char *id)
{
    static struct jm_container_place place;
    struct jm_error error = {0};
    if (!*id)
        jm_cli_usage_error(state, "--container takes a container's id");
    if (jm_container_find(id, &place, &error) != 0)
        exit(jm_cli_fail(&error));
    return place.cgroup;
}

static error_t parse_target(int key, char *text, struct argp_state *state)
{
    struct jm_target *target = &((struct jm_monitor_options *)state->input)->target;
    if (key != KEY_PID && key != KEY_JOB && key != KEY_CGROUP && key != KEY_CONTAINER)
        return ARGP_ERR_UNKNOWN;
    if (target->kind != JM_TARGET_NODE)
        jm_cli_usage_error(state, "give only one of --pid, --job, --cgroup and --container");
    if (key == KEY_PID)
        *target = (struct jm_target){
            .kind = JM_TARGET_PID, .pid = (pid_t)jm_cli_integer(state, "--pid", text, 1, INT_MAX)};
    else if (key == KEY_JOB)
        *target = (struct jm_target){.kind = JM_TARGET_JOB, .job_id = job_id(state, text)};
    else
        *target = (struct jm_target){
            .kind = JM_TARGET_CGROUP,
            .cgroup = key == KEY_CGROUP ? text : cgroup_of_container(state, text)};
    return 0;
}

const struct argp jm_target_argp = {.options = target_options, .parser = parse_target};

static const struct argp_option interval_options[] = {
    {"interval", 'i', "SECONDS", 0,
     "Time between ticks, 0.1 or more (default: 1, then 5 after an hour and 10 after six)", 0},
    {0},
};

int64_t jm_cli_interval(struct argp_state *state, const char *text)
{
    return jm_cli_seconds(state, "the interval (-i)", text, 0.1, 86400);
}

static error_t parse_interval(int key, char *text, struct argp_state *state)
{
    struct jm_monitor_options *options = state->input;
    if (key != 'i')
        return ARGP_ERR_UNKNOWN;
    options->interval_ms = jm_cli_interval(state, text);
    return 0;
}

const struct argp jm_interval_argp = {.options = interval_options, .parser = parse_interval};

static const struct argp_option gpu_options[] = {
    {"gpus", KEY_GPUS, "LIST", 0, "Read only these GPUs: indices or UUIDs, with commas between", 0},
    {"dcgm", KEY_DCGM, "WHERE", 0,
     "DCGM's host engine: an address, 'embedded' or 'off' (default: try the local one)", 0},
    {"no-counters", KEY_NO_COUNTERS, NULL, 0,
     "Leave GPM and DCGM alone, as when you run a profiler of your own", 0},
    {0},
};

static error_t parse_gpus(int key, char *text, struct argp_state *state)
{
    struct jm_monitor_options *options = state->input;
    if (key == KEY_GPUS && !jm_is_gpu_list(text))
        jm_cli_usage_error(state, "--gpus takes indices or UUIDs with commas between, not '%s'",
                           text);
    if (key == KEY_DCGM && !*text)
        jm_cli_usage_error(state, "--dcgm takes an address, 'embedded' or 'off'");
    if (key == KEY_GPUS)
        options->gpus = text;
    else if (key == KEY_DCGM)
        options->dcgm = text;
    else if (key == KEY_NO_COUNTERS)
        options->no_counters = true;
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

const struct argp jm_gpu_argp = {.options = gpu_options, .parser = parse_gpus};

static const struct argp_option recording_options[] = {
    {"name", KEY_NAME, "TEXT", 0, "Call the run this in reports and tables", 0},
    {"no-stacks", KEY_NO_STACKS, NULL, 0, "Do not read the stacks of Python processes", 0},
    {"hang-after", KEY_HANG_AFTER, "SECONDS", 0,
     "Time without progress that counts as a hang (default: 120 to warn, 600 to stop)", 0},
    {0},
};

static const char *run_name(const struct argp_state *state, const char *text)
{
    size_t most = sizeof((struct jm_header *)0)->name - 1;
    if (!*text || strlen(text) > most)
        jm_cli_usage_error(state, "--name takes 1 to %zu bytes, not '%s'", most, text);
    return text;
}

static error_t parse_recording(int key, char *text, struct argp_state *state)
{
    struct jm_monitor_options *options = state->input;
    if (key == ARGP_KEY_INIT)
        options->stacks = options->node_devices = options->marks = true;
    else if (key == KEY_NAME)
        options->name = run_name(state, text);
    else if (key == KEY_NO_STACKS)
        options->stacks = false;
    else if (key == KEY_HANG_AFTER)
        options->hang_after_ms = jm_cli_seconds(state, "--hang-after", text, 1, 1e7);
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

const struct argp jm_recording_argp = {.options = recording_options, .parser = parse_recording};

static struct jm_monitor *_Atomic stopped_by_signal;

static void stop(int signal)
{
    (void)signal;
    if (stopped_by_signal)
        jm_monitor_stop(stopped_by_signal);
}

/* A script's background jobs start with SIGINT ignored, and are still stopped with `kill -INT`. */
void jm_cli_run_monitor(struct jm_monitor *monitor)
{
    const struct sigaction action = {.sa_handler = stop, .sa_flags = SA_RESTART};
    struct sigaction on_hangup;
    stopped_by_signal = monitor;
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    if (sigaction(SIGHUP, NULL, &on_hangup) == 0 && on_hangup.sa_handler != SIG_IGN)
        sigaction(SIGHUP, &action, NULL);
    jm_monitor_run(monitor);
    stopped_by_signal = NULL;
}
