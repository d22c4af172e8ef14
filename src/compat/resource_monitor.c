/* jobmeter compat resource-monitor */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "base/folders.h"
#include "cli/monitor_options.h"
#include "compat/compat.h"
#include "export/csv_output.h"
#include "host/proc/process.h"

enum {
    OPTION_PID = 0x200,
    OPTION_OUTPUT,
    OPTION_INTERVAL,
    OPTION_APPEND,
    SHORTEST_INTERVAL_MS = 100
};

struct watch {
    struct jm_monitor_options options;
    const char *path;
    bool append;
    struct jm_sink sink;
    struct jm_monitor *monitor;
    struct jm_csv_output output;
};

static const struct argp_option option_list[] = {
    {"pid", OPTION_PID, "PID", 0, "The process to watch, with its descendants (required)", 0},
    {"output", OPTION_OUTPUT, "FILE", 0, "The CSV file to write (required)", 0},
    {"interval", OPTION_INTERVAL, "SECONDS", 0, "Time between rows (default: 10)", 0},
    {"append", OPTION_APPEND, NULL, 0, "Add to the file, and do not replace it", 0},
    {0},
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    struct watch *watch = state->input;
    switch (key) {
    case OPTION_PID:
        watch->options.target.pid = (pid_t)jm_cli_integer(state, "--pid", text, 1, INT_MAX);
        return 0;
    case OPTION_OUTPUT:
        watch->path = text;
        return 0;
    case OPTION_INTERVAL:
        watch->options.interval_ms = jm_cli_seconds(state, "--interval", text, 0.001, 1e7);
        watch->options.interval_ms = JM_MAX(watch->options.interval_ms, SHORTEST_INTERVAL_MS);
        return 0;
    case OPTION_APPEND:
        watch->append = true;
        return 0;
    case ARGP_KEY_END:
        if (!watch->options.target.pid || !watch->path)
            jm_cli_usage_error(state, "--pid and --output are required");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp parser = {
    .options = option_list,
    .parser = parse_option,
    .doc = "Write a process tree's CPU, memory and GPU use to CSV, as resource_monitor.py does.\v"
           "It ends with the process. 'jobmeter record --pid PID' measures more.",
};

static void put(struct jm_sink *sink, const struct jm_record *record)
{
    struct watch *watch = JM_CONTAINER_OF(sink, struct watch, sink);
    jm_compat_warn_of_gap(record);
    if (record->type == JM_RECORD_EVENT && !strcmp(record->event->kind, JM_EVENT_NO_GPU) &&
        record->event->code > 0)
        jm_cli_say("%s", record->event->message);
    if (jm_csv_output_add(&watch->output, record) && !jm_csv_output_flush(&watch->output, true))
        jm_monitor_stop(watch->monitor);
}

/* Readies a file that has rows already: the last of them may have been cut short. */
static int join_rows(struct watch *watch, off_t size, struct jm_error *error)
{
    const char *header = jm_resource_csv.header;
    size_t length = strcspn(header, "\r\n");
    char text[512];
    jm_read_start(watch->output.fd, text, sizeof text);
    if (strcspn(text, "\r\n") != length || strncmp(text, header, length) != 0) {
        jm_fail(error, "%s has another header, so --append would mix two layouts", watch->path);
        return jm_hint(error, "The file is untouched. Give --output another name.");
    }
    if (pread(watch->output.fd, text, 1, size - 1) == 1 && text[0] != '\n')
        jm_buffer_add_text(&watch->output.text, text[0] == '\r' ? "\n" : "\r\n");
    return 0;
}

static int open_file(struct watch *watch, struct jm_error *error)
{
    if (jm_make_parents(watch->path, error) != 0)
        return -1;
    int flags = watch->append ? O_RDWR | O_APPEND : O_WRONLY | O_TRUNC;
    struct stat status;
    watch->output.fd = open(watch->path, flags | O_CREAT | O_CLOEXEC, 0666);
    if (watch->output.fd < 0 || fstat(watch->output.fd, &status) != 0)
        return jm_fail(error, "cannot write %s: %s", watch->path, strerror(errno));
    if (watch->append && status.st_size > 0)
        return join_rows(watch, status.st_size, error);
    jm_buffer_add_text(&watch->output.text, jm_resource_csv.header);
    return 0;
}

/* A short job may be over before its batch script has started the monitor, which is no failure. */
static bool is_zombie(pid_t pid)
{
    struct jm_procfs procfs;
    struct jm_proc_stat stat;
    struct jm_error ignored;
    if (jm_procfs_open(&procfs, "/proc", &ignored) != 0)
        return false;
    bool ended = jm_procfs_stat(&procfs, pid, &stat) && jm_stat_ended(&stat);
    jm_procfs_close(&procfs);
    return ended;
}

static int run(int argc, char **argv)
{
    struct watch watch = {
        .options = {.target.kind = JM_TARGET_PID,
                    .interval_ms = 10000,
                    .no_counters = true,
                    .await_driver = true,
                    .early_tick = true},
        .sink.put = put,
    };
    struct jm_error error;
    jm_csv_output_init(&watch.output, &jm_resource_csv);
    jm_cli_parse(&parser, argc, argv, 0, &watch);
    if (kill(watch.options.target.pid, 0) != 0 && errno == ESRCH) {
        jm_cli_say("PID %d does not exist", watch.options.target.pid);
        return JM_EXIT_USAGE;
    }
    jm_plug_closed_streams();
    jm_raise_descriptor_limit();
    signal(SIGPIPE, SIG_IGN);
    watch.monitor = jm_monitor_open(&watch.options, &watch.sink, &error);
    bool ready =
        (watch.monitor || is_zombie(watch.options.target.pid)) && open_file(&watch, &error) == 0;
    if (ready && jm_csv_output_flush(&watch.output, true) && watch.monitor)
        jm_cli_run_monitor(watch.monitor);
    jm_monitor_close(watch.monitor);
    bool written = jm_csv_output_close(&watch.output, watch.path, &error) == 0;
    return ready && written ? JM_EXIT_OK : jm_cli_fail(&error);
}

const struct jm_command jm_resource_monitor_command = {
    "resource-monitor", "resource_monitor.py: a process tree's CPU, memory and GPUs", &parser, run};
