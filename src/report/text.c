#include "report/text.h"

#include <math.h>

#include "report/sections.h"

void jm_write_own_cost(struct jm_page *page, const struct jm_job *job)
{
    double cpu_s = jm_job_total(job, JM_JOB_MONITOR_CPU_TIME);
    double bytes = jm_job_max(job, JM_JOB_MONITOR_MEMORY);
    double node_s = jm_job_duration_s(job) * (double)job->node_count;
    if (isnan(cpu_s))
        return;
    struct jm_phrase cost = jm_phrase("%s of CPU", jm_duration_text(fmax(cpu_s, 0.001)).text);
    if (node_s >= 1)
        jm_phrase_add(&cost, " ", "(%.2f%% of a core%s)", fmax(100 * cpu_s / node_s, 0.01),
                      job->node_count > 1 ? " per node" : "");
    if (!isnan(bytes))
        jm_phrase_add(&cost, " and ", "%s", jm_bytes_text(bytes).text);
    jm_page_write(page, JM_FAINT, "jobmeter itself used %s.", cost.text);
    jm_page_end_line(page);
}

void jm_report_text(const struct jm_job *job, const struct jm_text_options *options, FILE *out)
{
    struct jm_page page = jm_page_start(options, out);
    struct jm_diagnosis diagnosis;
    bool diagnosed = jm_diagnose(job, &diagnosis);
    jm_write_title(&page, job);
    jm_write_end(&page, job);
    jm_write_usage(&page, job);
    jm_write_gpu_models(&page, job);
    jm_write_gpu_time(&page, job, &diagnosis.gpu_time);
    jm_write_absent_nodes(&page, job);
    jm_page_gap(&page);
    jm_write_node_table(&page, job);
    jm_page_gap(&page);
    jm_write_gpu_table(&page, job);
    jm_write_missing_gpu_figures(&page, job);
    jm_page_gap(&page);
    jm_write_process_table(&page, job);
    jm_page_gap(&page);
    jm_write_kernels(&page, job);
    jm_page_gap(&page);
    jm_write_warnings(&page, job);
    if (diagnosed)
        jm_write_findings(&page, &diagnosis);
    jm_write_own_cost(&page, job);
    jm_write_sbatch_lines(&page, &diagnosis);
    jm_diagnosis_free(&diagnosis);
}
