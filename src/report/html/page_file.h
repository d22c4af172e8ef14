/* The file that `report --html` writes. "-" is standard output. */
#ifndef JM_REPORT_HTML_PAGE_FILE_H
#define JM_REPORT_HTML_PAGE_FILE_H

#include "analysis/job.h"
#include "input/input_list.h"

/* Refuses a file that holds something else, as the first of `--html *.jsonl` would. */
int jm_page_file_check(const char *file, const struct jm_input_list *inputs,
                       struct jm_error *error);

/* `path` is the job's input. */
int jm_page_file_write(const char *file, const struct jm_job *job, const char *path,
                       struct jm_error *error);

#endif
