#include "report/job_list.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const struct column {
    const char *heading;
    enum jm_digest_figure figure;
    bool adds_up;
} columns[] = {
    {">Time", JM_DIGEST_DURATION, true},         {">CPU time", JM_DIGEST_CPU_TIME, true},
    {">Peak mem", JM_DIGEST_PEAK_MEMORY, false}, {">GPUs", JM_DIGEST_GPUS, false},
    {">GPU time", JM_DIGEST_GPU_TIME, true},     {">Util", JM_DIGEST_UTIL, false},
    {">Energy", JM_DIGEST_ENERGY, true},
};

void jm_job_list_start(struct jm_job_list *list, const struct jm_text_options *options, FILE *out)
{
    *list = (struct jm_job_list){.page = jm_page_start(options, out)};
    list->table = jm_table_start(&list->page);
    jm_table_column(&list->table, "Job");
    jm_table_column(&list->table, "End");
    for (size_t i = 0; i < JM_COUNT_OF(columns); i++)
        jm_table_column(&list->table, columns[i].heading);
    jm_table_column(&list->table, "Findings");
    for (size_t i = 0; i < JM_DIGEST_FIGURE_COUNT; i++)
        list->total.figures[i] = NAN;
}

static bool has_findings(const struct jm_digest *job)
{
    return strcmp(job->findings.text, "none") != 0 && strcmp(job->findings.text, "-") != 0;
}

static void add_row(struct jm_table *table, const struct jm_digest *job, enum jm_style style)
{
    jm_table_row(table);
    jm_table_cell(table, style, jm_phrase("%s%s", job->name.text, job->partial ? " *" : "").text);
    jm_table_cell(table, job->failed ? JM_BAD : style, job->end.text);
    for (size_t i = 0; i < JM_COUNT_OF(columns); i++)
        jm_table_cell(table, style, jm_digest_text(job, columns[i].figure).text);
    jm_table_cell(table, style == JM_PLAIN && has_findings(job) ? JM_WARN : style,
                  job->findings.text);
}

static void add_digest(struct jm_job_list *list, const struct jm_digest *job)
{
    add_row(&list->table, job, JM_PLAIN);
    for (size_t i = 0; i < JM_COUNT_OF(columns); i++) {
        enum jm_digest_figure at = columns[i].figure;
        if (isnan(job->figures[at]))
            continue;
        list->total.estimated[at] |= job->estimated[at];
        if (columns[i].adds_up)
            list->total.figures[at] = fmax(list->total.figures[at], 0) + job->figures[at];
    }
    if (!isnan(job->figures[JM_DIGEST_UTIL])) {
        list->util_sum += job->figures[JM_DIGEST_UTIL] * job->figures[JM_DIGEST_GPU_TIME];
        list->util_time_s += job->figures[JM_DIGEST_GPU_TIME];
    }
    list->count++;
    list->failed += job->failed;
    list->with_findings += has_findings(job);
    list->any_partial |= job->partial;
}

bool jm_job_list_add(struct jm_job_list *list, const struct jm_job *job, const char *path)
{
    struct jm_digest digest;
    if (!jm_digest_of(job, path, &digest))
        return false;
    add_digest(list, &digest);
    return jm_card_stays_add(&list->stays, job);
}

void jm_job_list_end(struct jm_job_list *list)
{
    struct jm_digest *total = &list->total;
    total->name = jm_phrase("Total of %s", jm_counted((double)list->count, "job", "jobs").text);
    if (list->failed > 0)
        total->end = jm_phrase("%zu failed", list->failed);
    if (list->with_findings > 0)
        total->findings = jm_phrase("in %zu", list->with_findings);
    if (list->util_time_s > 0)
        total->figures[JM_DIGEST_UTIL] = list->util_sum / list->util_time_s;
    double counted_again_j = jm_card_stays_excess_j(&list->stays);
    free(list->stays.items);
    total->figures[JM_DIGEST_ENERGY] -= counted_again_j;
    total->estimated[JM_DIGEST_ENERGY] |= counted_again_j > 0;
    if (list->count > 0)
        add_row(&list->table, total, JM_STRONG);
    jm_table_end(&list->table);
    jm_digest_write_key(&list->page, total->estimated, list->any_partial);
}
