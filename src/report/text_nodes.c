#include "analysis/missing_nodes.h"
#include "report/sections.h"

enum {
    MAX_NAMED = 12
};

struct names {
    struct jm_phrase list;
    size_t count;
};

static void add_name(const char *name, void *context)
{
    struct names *names = context;
    if (names->count++ <= MAX_NAMED)
        jm_phrase_add(&names->list, ", ", "%s", names->count > MAX_NAMED ? "..." : name);
}

struct jm_phrase jm_absent_nodes_text(const struct jm_job *job)
{
    size_t expected = jm_job_expected_nodes(job);
    struct names missing = {0};
    struct names cut_short = {0};
    jm_job_visit_missing_nodes(job, add_name, &missing);
    for (size_t i = 0; i < job->node_count; i++)
        if (jm_node_is_cut_short(job, job->nodes[i]))
            add_name(job->nodes[i]->state.header.node, &cut_short);
    struct jm_phrase line = {""};
    if (expected > job->node_count)
        line = jm_phrase("%zu of %zu missing", expected - job->node_count, expected);
    if (missing.count > 0)
        jm_phrase_add(&line, " ", "(%s)", missing.list.text);
    if (cut_short.count > 0)
        jm_phrase_add(&line, "; ", "%s cut short", cut_short.list.text);
    return line;
}

void jm_write_absent_nodes(struct jm_page *page, const struct jm_job *job)
{
    struct jm_phrase line = jm_absent_nodes_text(job);
    if (!*line.text)
        return;
    jm_page_label(page, JM_STRONG, "Nodes", JM_LABEL_WIDTH);
    jm_page_write(page, JM_WARN, "%s", line.text);
    jm_page_write(page, JM_PLAIN, "; totals hold only what was recorded");
    jm_page_end_line(page);
}

static void add_figure(struct jm_table *table, enum jm_metric metric, double number)
{
    jm_table_cell(table, JM_PLAIN, jm_metric_text(metric, number).text);
}

void jm_write_node_table(struct jm_page *page, const struct jm_job *job)
{
    static const char *const headings[] = {"Node",  ">Time",   ">CPU time", ">Peak mem", ">GPUs",
                                           ">Util", ">Tensor", ">Energy",   ""};
    if (job->node_count < 2)
        return;
    struct jm_table table = jm_table_start(page);
    for (size_t i = 0; i < JM_COUNT_OF(headings); i++)
        jm_table_column(&table, headings[i]);
    for (size_t i = 0; i < job->node_count; i++) {
        struct jm_job node = jm_job_node(job, i);
        size_t gpus = jm_job_gpu_count(&node);
        jm_table_row(&table);
        jm_table_cell(&table, JM_PLAIN, job->nodes[i]->state.header.node);
        jm_table_cell(&table, JM_PLAIN, jm_duration_text(jm_job_duration_s(&node)).text);
        add_figure(&table, JM_JOB_CPU_TIME, jm_job_cpu_time_s(&node).value);
        add_figure(&table, JM_JOB_PEAK_MEMORY, jm_job_peak_memory_bytes(&node).value);
        jm_table_cell(&table, JM_PLAIN, gpus ? jm_phrase("%zu", gpus).text : "-");
        add_figure(&table, JM_GPU_UTIL, jm_job_gpu_mean(&node, JM_GPU_UTIL));
        add_figure(&table, JM_GPU_TENSOR_ACTIVE, jm_job_gpu_mean(&node, JM_GPU_TENSOR_ACTIVE));
        add_figure(&table, JM_GPU_ENERGY, jm_job_energy_j(&node).value);
        jm_table_cell(&table, JM_WARN, jm_node_is_cut_short(job, job->nodes[i]) ? "cut short" : "");
    }
    jm_table_end(&table);
}
