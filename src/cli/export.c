/* jobmeter export */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/draft.h"
#include "cli/commands.h"
#include "cli/csv_output.h"
#include "cli/input_options.h"

enum {
    OPTION_FORMAT = 0x200,
    WRITE_AT_BYTES = 1 << 16
};

struct exporting {
    struct jm_cli_inputs inputs;
    const char *path; /* NULL for standard output */
    struct jm_draft draft;
    struct jm_sink sink;
    struct jm_csv_output output;
    JM_ARRAY(struct jm_event) warnings; /* of this input; told once the progress bar is gone */
};

static const struct jm_csv_layout *const layouts[] = {&jm_tidy_csv, &jm_resource_csv, &jm_gpu_csv};

static const struct argp_option option_list[] = {
    {"format", OPTION_FORMAT, "csv|resource-csv|gpu-csv", 0, "The layout (default: csv)", 0},
    {"output", 'o', "FILE", 0, "Write here, not to standard output", 0},
    {0},
};

static const struct jm_csv_layout *find_layout(const struct argp_state *state, const char *name)
{
    for (size_t i = 0; i < JM_COUNT_OF(layouts); i++)
        if (strcmp(layouts[i]->name, name) == 0)
            return layouts[i];
    jm_cli_usage_error(state, "--format takes csv, resource-csv or gpu-csv, not '%s'", name);
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    struct exporting *exporting = state->input;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &exporting->inputs;
    else if (key == OPTION_FORMAT)
        exporting->output.layout = find_layout(state, text);
    else if (key == 'o')
        exporting->path = strcmp(text, "-") == 0 ? NULL : text;
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static const struct argp_child children[] = {{.argp = &jm_cli_inputs_argp}, {0}};

static const struct argp parser = {
    .options = option_list,
    .parser = parse_option,
    .children = children,
    .args_doc = "INPUT...",
    .doc =
        "Write the time series of recordings or logs for other tools.\v"
        "csv is one tidy table with a row for each value; 'jobmeter metrics' explains the names. "
        "resource-csv and gpu-csv are the layouts of resource_monitor.py and gpu_collect.py.",
};

static void put(struct jm_sink *sink, const struct jm_record *record)
{
    enum {
        MOST_WARNINGS = 32
    };
    struct exporting *exporting = JM_CONTAINER_OF(sink, struct exporting, sink);
    jm_csv_output_add(&exporting->output, record);
    if (exporting->output.text.length >= WRITE_AT_BYTES)
        jm_csv_output_flush(&exporting->output, false);
    if (record->type != JM_RECORD_EVENT || strcmp(record->event->kind, JM_EVENT_WARNING) != 0)
        return;
    struct jm_event *kept =
        exporting->warnings.count < MOST_WARNINGS ? JM_ARRAY_PUSH(&exporting->warnings) : NULL;
    if (kept)
        *kept = *record->event;
}

static int export_file(struct exporting *exporting, const char *path, struct jm_error *error)
{
    struct jm_csv_output *output = &exporting->output;
    int64_t rows_before = output->rows;
    output->input = strcmp(path, "-") == 0 ? "stdin" : path;
    exporting->warnings.count = 0;
    if (jm_cli_read_input(path, &exporting->inputs.options, &exporting->sink, error) != 0)
        return -1;
    for (size_t i = 0; i < exporting->warnings.count; i++)
        jm_cli_say("%s: %s", path, exporting->warnings.items[i].message);
    if (output->rows == rows_before && !output->cause)
        jm_cli_say("%s: it holds nothing for --format %s", path, output->layout->name);
    else if (output->layout->needs_date && output->state.header.start_kind < JM_START_NO_ZONE)
        jm_cli_say("%s: it has no date, so the timestamps start on 1970-01-01", path);
    return 0;
}

/* A plain file is replaced only once all is written. A link, a pipe or a device is written to. */
static int open_output(struct exporting *exporting, struct jm_error *error)
{
    const char *path = exporting->path;
    struct stat status;
    if (!path)
        exporting->output.fd = dup(STDOUT_FILENO);
    else if (jm_input_list_holds(&exporting->inputs.list, path) || jm_is_recording(path))
        return jm_fail(error, "%s is an input or a recording; give -o another name", path);
    else if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode))
        exporting->output.fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    else
        exporting->output.fd = jm_draft_open(&exporting->draft, path);
    if (exporting->output.fd >= 0)
        return 0;
    return jm_fail(error, "cannot write %s: %s", path ? path : "to standard output",
                   strerror(errno));
}

static int export_all(struct exporting *exporting, struct jm_error *error)
{
    if (open_output(exporting, error) != 0)
        return -1;
    jm_buffer_add_text(&exporting->output.text, exporting->output.layout->header);
    for (size_t i = 0; i < exporting->inputs.list.files.count && !exporting->output.cause; i++) {
        if (export_file(exporting, exporting->inputs.list.files.items[i].path, error) != 0)
            return -1;
        jm_csv_output_flush(&exporting->output, false);
    }
    return 0;
}

static int run(int argc, char **argv)
{
    struct exporting exporting = {.sink.put = put, .output = {.layout = &jm_tidy_csv, .fd = -1}};
    struct jm_error error;
    jm_cli_parse(&parser, argc, argv, 0, &exporting);
    int status = export_all(&exporting, &error) == 0 ? JM_EXIT_OK : jm_cli_fail(&error);
    if (jm_csv_output_close(&exporting.output,
                            exporting.path ? exporting.path : "to standard output") != 0)
        status = JM_EXIT_FAILED;
    int cause = jm_draft_finish(&exporting.draft, status == JM_EXIT_OK);
    if (cause != 0) {
        jm_cli_say("cannot write %s: %s", exporting.path, strerror(cause));
        status = JM_EXIT_FAILED;
    }
    jm_input_list_free(&exporting.inputs.list);
    free(exporting.warnings.items);
    return status;
}

const struct jm_command jm_export_command = {"export", "write time series as CSV", &parser, run};
