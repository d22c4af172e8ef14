/* jobmeter compat gpu-collect */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "base/text.h"
#include "cli/monitor_options.h"
#include "compat/compat.h"
#include "export/csv_output.h"
#include "model/time_text.h"

#define DEFAULT_PATH "gpu_data.csv"

enum {
    ROWS_PER_PROGRESS_LINE = 60
};

struct collection {
    struct jm_monitor_options options;
    const char *path;
    bool path_was_given;
    char full_path[PATH_MAX];
    struct jm_sink sink;
    struct jm_monitor *monitor;
    struct jm_csv_output output;
    int64_t samples;
    struct jm_error why_none;
};

static const struct argp_option option_list[] = {
    {"interval", 'i', "SECONDS", 0, "Whole seconds between samples (default: 1)", 0},
    {"output", 'o', "FILE", 0, "The CSV file to write (default: " DEFAULT_PATH ")", 0},
    {"duration", 'd', "SECONDS", 0, "Stop after this long; 0, the default, is no limit", 0},
    {0},
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    struct collection *collection = state->input;
    struct jm_monitor_options *options = &collection->options;
    switch (key) {
    case 'i':
        options->interval_ms = 1000 * jm_cli_integer(state, "the interval (-i)", text, 1, 86400);
        return 0;
    case 'd':
        options->duration_ms = 1000 * jm_cli_integer(state, "the duration (-d)", text, 0, INT_MAX);
        return 0;
    case 'o':
        collection->path = text;
        collection->path_was_given = true;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp parser = {
    .options = option_list,
    .parser = parse_option,
    .doc = "Write every GPU's power, temperature, use and clocks to CSV, as gpu_collect.py does.\v"
           "SIGINT and SIGTERM stop it. 'jobmeter record' measures more.",
};

/* The new rows go where the user's scripts look, and the old ones are not lost. Returns an errno.
 */
static int move_old_file_aside(const struct collection *collection)
{
    const char *path = collection->path;
    struct stat status;
    if (lstat(path, &status) != 0)
        return 0;
    bool is_planted = S_ISLNK(status.st_mode) && !collection->path_was_given;
    if (!is_planted && !(S_ISREG(status.st_mode) && status.st_size > 0))
        return 0;
    char aside[PATH_MAX + 16];
    int number = 1;
    do
        snprintf(aside, sizeof aside, "%s.%d", path, number++);
    while (lstat(aside, &status) == 0);
    if (rename(path, aside) != 0)
        return errno;
    jm_cli_say("the earlier %s is now %s", path, aside);
    return 0;
}

static bool open_file(struct collection *collection)
{
    struct jm_csv_output *output = &collection->output;
    int flags =
        O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | (collection->path_was_given ? 0 : O_NOFOLLOW);
    output->cause = move_old_file_aside(collection);
    if (!output->cause && (output->fd = open(collection->path, flags, 0666)) < 0)
        output->cause = errno;
    if (!realpath(collection->path, collection->full_path))
        JM_TEXT_SET(collection->full_path, collection->path);
    jm_text_printable(collection->full_path, PATH_MAX, collection->full_path);
    return !output->cause;
}

static void announce(const struct collection *collection)
{
    const struct jm_state *state = &collection->output.state;
    size_t boards = 0;
    for (size_t id = 0; id < state->gpus.count; id++)
        boards += state->gpus.items[id].declared && state->gpus.items[id].info.parent == JM_NONE;
    printf("Detected %zu GPU(s):\n", boards);
    for (size_t id = 0; id < state->gpus.count; id++) {
        const struct jm_gpu_state *gpu = &state->gpus.items[id];
        char uuid[sizeof gpu->info.uuid];
        jm_text_printable(uuid, sizeof uuid, gpu->info.uuid);
        if (gpu->declared && gpu->info.parent == JM_NONE)
            printf("  GPU %d: %s\n", gpu->info.index, uuid);
    }
    printf("\nStarting: a sample every %" PRId64 " s\nOutput:   %s\nPress Ctrl+C to stop\n\n",
           collection->options.interval_ms / 1000, collection->full_path);
}

static void write_sample(struct collection *collection, size_t rows)
{
    struct jm_csv_output *output = &collection->output;
    if (collection->samples == 0 && open_file(collection))
        announce(collection);
    if (!jm_csv_output_flush(output, false)) {
        jm_monitor_stop(collection->monitor);
        return;
    }
    collection->samples++;
    if (output->rows % ROWS_PER_PROGRESS_LINE < (int64_t)rows)
        printf("[%s] Collected %" PRId64 " samples\n",
               jm_time_text(&output->state.header, output->state.time_ms, JM_TIME_SPACED).text,
               collection->samples);
    fflush(stdout);
}

static void put(struct jm_sink *sink, const struct jm_record *record)
{
    struct collection *collection = JM_CONTAINER_OF(sink, struct collection, sink);
    size_t rows = jm_csv_output_add(&collection->output, record);
    if (rows)
        write_sample(collection, rows);
    jm_compat_warn_of_gap(record);
    if (record->type == JM_RECORD_EVENT && strcmp(record->event->kind, JM_EVENT_NO_GPU) == 0) {
        jm_fail(&collection->why_none, "no GPU can be read: %s", record->event->message);
        jm_monitor_stop(collection->monitor);
    }
}

static int run(int argc, char **argv)
{
    struct collection collection = {
        .options = {.interval_ms = 1000,
                    .no_counters = true,
                    .await_driver = true,
                    .gpu_processes_only = true},
        .path = DEFAULT_PATH,
        .sink.put = put,
    };
    struct jm_error error;
    jm_csv_output_init(&collection.output, &jm_gpu_csv);
    jm_cli_parse(&parser, argc, argv, 0, &collection);
    jm_plug_closed_streams();
    signal(SIGPIPE, SIG_IGN);
    collection.monitor =
        jm_monitor_open(&collection.options, &collection.sink, &collection.why_none);
    if (!collection.monitor)
        return jm_cli_fail(&collection.why_none);
    jm_fail(&collection.why_none, "no GPU gave a sample");
    jm_buffer_add_text(&collection.output.text, jm_gpu_csv.header);
    jm_cli_run_monitor(collection.monitor);
    jm_monitor_close(collection.monitor);
    int64_t duration_ms = collection.options.duration_ms;
    bool reached_limit = duration_ms && collection.output.state.time_ms >= duration_ms;
    if (jm_csv_output_close(&collection.output, collection.path, &error) != 0)
        return jm_cli_fail(&error);
    if (collection.samples == 0) {
        jm_hint(&collection.why_none, "'jobmeter doctor' tells what can be measured here.");
        return jm_cli_fail(&collection.why_none);
    }
    if (reached_limit)
        printf("Reached %" PRId64 "s duration limit, stopping.\n", duration_ms / 1000);
    printf("\nDone. %" PRId64 " samples -> %s\n", collection.samples, collection.full_path);
    return JM_EXIT_OK;
}

const struct jm_command jm_gpu_collect_command = {
    "gpu-collect", "gpu_collect.py: every GPU's power, use and clocks", &parser, run};
