/* What `run` starts on a job's other nodes. Users have no need of it. See slurm_outposts.h. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/monitor_options.h"
#include "cli/run_recorder.h"
#include "host/sampler.h"
#include "launch/parent_link.h"
#include "run/remote_recorders.h"

enum {
    KEY_KEY = 0x400,
    KEY_NODES,
    KEY_WITHOUT
};

enum {
    CALL_EVERY_MS = 250,
    SILENCE_MS = 1000,
    CALL_FOR_MS = 300000 /* beyond any usual KillWait */
};

struct outpost {
    struct jm_run_options options;
    const char *job_key, *without;
    int nodes;
    struct jm_run_recorder recorder;
    struct jm_companion orders, signals;
    struct jm_slurm_line input;
    int signals_recorded;
    int64_t terminated_ms, called_ms, heard_ms; /* 0 until then */
};

static const struct argp_option option_list[] = {
    {"output", 'o', "FILE", 0, JM_OUTPUT_HELP, 0},
    {"key", KEY_KEY, "TEXT", 0, "What the recordings of the run have in common", 0},
    {"nodes", KEY_NODES, "COUNT", 0, "How many there are", 0},
    {"without", KEY_WITHOUT, "NODE", 0, "Do nothing on this node", 0},
    {0},
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    struct outpost *outpost = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = state->child_inputs[1] = &outpost->options.monitor;
        return 0;
    case 'o':
        outpost->options.output = text;
        return 0;
    case KEY_KEY:
        outpost->job_key = text;
        return 0;
    case KEY_WITHOUT:
        outpost->without = text;
        return 0;
    case KEY_NODES:
        outpost->nodes = (int)jm_cli_integer(state, "--nodes", text, 1, 1000000);
        return 0;
    case ARGP_KEY_ARG:
        return putenv(text) == 0 ? 0 : ENOMEM;
    case ARGP_KEY_END:
        if (!outpost->job_key)
            jm_cli_usage_error(state, "only 'jobmeter run' starts this");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_child children[] = {
    {.argp = &jm_interval_argp}, {.argp = &jm_gpu_argp}, {0}};

static const struct argp parser = {
    .options = option_list,
    .parser = parse_option,
    .children = children,
    .args_doc = "[VARIABLE=VALUE...]",
    .doc = "Record this node for a 'jobmeter run' on another.",
};

static void write_warning(void *context, const char *text)
{
    (void)context;
    const char *node = getenv("SLURMD_NODENAME");
    if (*text)
        dprintf(STDOUT_FILENO, JM_OUTPOST_WARNING "%s:%s", node ? node : "", strchr(text, ' '));
}

static void take_orders(struct jm_companion *companion, int64_t time_ms)
{
    struct outpost *outpost = JM_CONTAINER_OF(companion, struct outpost, orders);
    struct jm_host_sampler *host = jm_monitor_host(outpost->recorder.monitor);
    struct jm_srun srun;
    bool told = false;
    for (const char *line; (line = jm_slurm_line_next(&outpost->input));) {
        outpost->heard_ms = time_ms;
        if (!jm_outpost_parse_srun(line, time_ms, &srun))
            continue;
        jm_sruns_tell(&host->members.slurm.sruns, &srun, time_ms);
        told = true;
    }
    if (told)
        jm_host_glance(host, time_ms);
    if ((companion->fd = outpost->input.fd) < 0)
        jm_monitor_end(outpost->recorder.monitor, JM_NONE);
}

/*
 * When Slurm kills the batch script, this step's input is never closed, and the job would hold its
 * nodes until this is killed too. But SIGTERM may also be only a warning, with the run going on.
 */
static void leave_if_deserted(struct outpost *outpost, int64_t time_ms)
{
    const struct jm_slurm_steps *slurm = &jm_monitor_host(outpost->recorder.monitor)->members.slurm;
    if (time_ms - JM_MAX(outpost->heard_ms, outpost->terminated_ms) > SILENCE_MS &&
        slurm->steps.count == 0)
        jm_monitor_end(outpost->recorder.monitor, JM_NONE);
    if (time_ms >= outpost->called_ms + CALL_EVERY_MS) {
        dprintf(STDOUT_FILENO, JM_OUTPOST_CALL "\n");
        outpost->called_ms = time_ms;
    }
    outpost->signals.due_ms = outpost->called_ms + CALL_EVERY_MS;
}

/* Slurm sends a job's signals to every step. Here they are only news, and often the only news. */
static void take_signals(struct jm_companion *companion, int64_t time_ms)
{
    struct outpost *outpost = JM_CONTAINER_OF(companion, struct outpost, signals);
    for (struct signalfd_siginfo info; read(companion->fd, &info, sizeof info) == sizeof info;) {
        int signal = (int)info.ssi_signo;
        if (signal != SIGCHLD && signal != SIGPIPE)
            jm_record_signal(outpost->recorder.monitor, signal, &outpost->signals_recorded);
        if (signal == SIGTERM)
            outpost->terminated_ms = JM_MAX(time_ms, 1);
    }
    if (outpost->terminated_ms && time_ms - outpost->terminated_ms < CALL_FOR_MS)
        leave_if_deserted(outpost, time_ms);
}

static int record(struct outpost *outpost, int signal_fd)
{
    struct jm_run_recorder *recorder = &outpost->recorder;
    if (!jm_run_recorder_open(recorder, (struct jm_target){.kind = JM_TARGET_JOB}))
        return JM_EXIT_FAILED;
    struct jm_header *header = jm_monitor_header(recorder->monitor);
    JM_TEXT_SET(header->job_key, outpost->job_key);
    header->node_count = jm_monitor_host(recorder->monitor)->members.limits.nodes = outpost->nodes;
    outpost->input.fd = STDIN_FILENO;
    outpost->orders = (struct jm_companion){.fd = STDIN_FILENO, .attend = take_orders};
    outpost->signals = (struct jm_companion){.fd = signal_fd, .attend = take_signals};
    jm_monitor_accompany(recorder->monitor, &outpost->orders);
    jm_monitor_accompany(recorder->monitor, &outpost->signals);
    if (!jm_run_recorder_start(recorder, getpid()))
        return JM_EXIT_FAILED;
    dprintf(STDOUT_FILENO, JM_OUTPOST_READY "\n");
    jm_run_recorder_run(recorder);
    if (recorder->status.phase == JM_WRITER_OPEN && recorder->status.file.regular)
        dprintf(STDOUT_FILENO, JM_OUTPOST_FILE "%s\n", recorder->status.file.path);
    return JM_EXIT_OK;
}

static int run(int argc, char **argv)
{
    struct outpost outpost = {.options.quiet = true};
    sigset_t all;
    jm_cli_parse(&parser, argc, argv, 0, &outpost);
    const char *node = getenv("SLURMD_NODENAME");
    if (outpost.without && node && strcmp(node, outpost.without) == 0)
        return JM_EXIT_OK;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    outpost.recorder =
        (struct jm_run_recorder){.options = &outpost.options, .write = write_warning};
    _exit(record(&outpost, signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK)));
}

const struct jm_command jm_slurm_node_command = {JM_OUTPOST_COMMAND, NULL, &parser, run};
