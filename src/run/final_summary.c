#include "run/final_summary.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "input/input.h"

/* The allocation is held meanwhile, so a long job on many nodes is left to `report`. */
#define READING_PATIENCE_NS (10 * JM_NS_PER_S)
#define KEEP_ALIVE_EVERY_NS (500 * JM_NS_PER_MS)

struct gathering {
    struct jm_run_recorder *recorder;
    JM_ARRAY(struct jm_summary *) nodes;
    int64_t start_ns, kept_alive_ns;
    bool too_long;
};

static bool may_go_on(struct gathering *gathering)
{
    int64_t now_ns = jm_monotonic_ns();
    if (now_ns - gathering->kept_alive_ns > KEEP_ALIVE_EVERY_NS) {
        jm_run_recorder_keep_alive(gathering->recorder);
        gathering->kept_alive_ns = now_ns;
    }
    gathering->too_long = now_ns - gathering->start_ns > READING_PATIENCE_NS;
    return !gathering->too_long;
}

/*
 * A node that cannot be read whole is left out, and the summary names it as missing. If that node
 * has a disk of its own, its path may lead to another run's recording here, so the key is checked.
 */
static void add_node(struct gathering *gathering, const char *path)
{
    struct jm_error error;
    struct jm_summary *node = jm_summary_open();
    struct jm_input *input =
        node ? jm_input_open(path, &(struct jm_input_options){0}, &node->sink, &error) : NULL;
    int result = input ? 1 : -1;
    while (result > 0 && may_go_on(gathering))
        result = jm_input_step(input, &error);
    jm_input_close(input);
    const char *key = gathering->recorder->summary->state.header.job_key;
    bool is_whole = result == 0 && !node->state.out_of_room;
    if (!is_whole || strcmp(node->state.header.job_key, key) != 0 ||
        !JM_ARRAY_EXTEND(&gathering->nodes, gathering->nodes.count + 1)) {
        jm_summary_close(node);
        return;
    }
    jm_summary_finish(node);
    gathering->nodes.items[gathering->nodes.count - 1] = node;
}

static int by_name(const void *left, const void *right)
{
    return strverscmp((*(struct jm_summary *const *)left)->state.header.node,
                      (*(struct jm_summary *const *)right)->state.header.node);
}

static void write_summary(const struct jm_run_recorder *recorder, const struct jm_job *job)
{
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        return;
    fputc('\n', out);
    jm_report_text(job, &recorder->options->text, out);
    if (fclose(out) == 0)
        recorder->write(recorder->context, text);
    free(text);
}

static void sum_up(struct jm_run_recorder *recorder, const struct jm_buffer *others)
{
    struct gathering gathering = {.recorder = recorder, .start_ns = jm_monotonic_ns()};
    if (!JM_ARRAY_EXTEND(&gathering.nodes, 1))
        return;
    gathering.nodes.items[0] = recorder->summary;
    for (size_t at = 0; at < others->length && !gathering.too_long;
         at += strlen(others->bytes + at) + 1)
        add_node(&gathering, others->bytes + at);
    qsort(gathering.nodes.items, gathering.nodes.count, sizeof(struct jm_summary *), by_name);
    if (gathering.too_long)
        jm_run_recorder_say(recorder, "the nodes' recordings are too long to sum up while the job "
                                      "waits; give them to 'jobmeter report'");
    else
        write_summary(recorder, &(struct jm_job){gathering.nodes.items, gathering.nodes.count});
    free(gathering.nodes.items);
}

static void name_the_files(struct jm_run_recorder *recorder, const struct jm_buffer *others)
{
    const struct jm_output_file *file = &recorder->status.file;
    char message[2 * PATH_MAX + 128];
    size_t count = 0;
    for (size_t at = 0; at < others->length; at++)
        count += others->bytes[at] == '\0';
    size_t length = (size_t)snprintf(message, sizeof message, "recorded in %s%s", file->path,
                                     file->renamed ? JM_RENAMED_NOTE : "");
    if (count == 1)
        snprintf(message + length, sizeof message - length, " and %s", others->bytes);
    else if (count > 1)
        snprintf(message + length, sizeof message - length, " and %zu more, one a node", count);
    jm_run_recorder_say(recorder, message);
}

void jm_run_recorder_sum_up(struct jm_run_recorder *recorder, const struct jm_buffer *others)
{
    const struct jm_writer_status *status = &recorder->status;
    if (recorder->summary && recorder->summary->state.out_of_room)
        jm_run_recorder_say(recorder,
                            "there is no summary, because memory ran out or the job has too many "
                            "GPUs or processes; try 'jobmeter report' on the recording");
    else if (recorder->summary)
        sum_up(recorder, others);
    bool is_worth_naming = (recorder->whole && !recorder->options->quiet) || status->file.renamed;
    if (status->phase == JM_WRITER_OPEN && is_worth_naming)
        name_the_files(recorder, others);
}
