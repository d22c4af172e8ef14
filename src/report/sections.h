/* The blocks of the text summary. Each writes nothing where it has nothing to say. */
#ifndef JM_REPORT_SECTIONS_H
#define JM_REPORT_SECTIONS_H

#include "analysis/findings/findings.h"
#include "report/page.h"

enum {
    JM_LABEL_WIDTH = 8,
    JM_MAX_GPU_ROWS = 16 /* in a job of several nodes; beyond it the nodes' rows stand alone */
};

/* text_totals.c: the title, the end, CPU, memory, I/O and energy. */
void jm_write_totals(struct jm_page *page, const struct jm_job *job);

/* text_gpus.c */
void jm_write_gpu_models(struct jm_page *page, const struct jm_job *job);
void jm_write_gpu_table(struct jm_page *page, const struct jm_job *job);
void jm_write_missing_gpu_figures(struct jm_page *page, const struct jm_job *job);
void jm_write_kernels(struct jm_page *page, const struct jm_job *job);

/* text_nodes.c */
void jm_write_absent_nodes(struct jm_page *page, const struct jm_job *job);
void jm_write_node_table(struct jm_page *page, const struct jm_job *job);

/* text_processes.c */
void jm_write_process_table(struct jm_page *page, const struct jm_job *job);

/* text_findings.c */
void jm_write_gpu_time(struct jm_page *page, const struct jm_gpu_time *time);
void jm_write_findings(struct jm_page *page, const struct jm_diagnosis *diagnosis);
void jm_write_sbatch_lines(struct jm_page *page, const struct jm_diagnosis *diagnosis);

/* text_warnings.c */
void jm_write_warnings(struct jm_page *page, const struct jm_job *job);

#endif
