/* The file that `report --html` writes. "-" is standard output. */
#ifndef JM_REPORT_HTML_PAGE_FILE_H
#define JM_REPORT_HTML_PAGE_FILE_H

#include "analysis/job.h"
#include "input/input_list.h"
#include <stdio.h>

/* Refuses a file that holds something else, as the first of `--html *.jsonl` would. */
int jm_page_file_check(const char *file, const struct jm_input_list *inputs,
                       struct jm_error *error);

/* `path` is the job's input. */
FILE *jm_page_file_open(const char *file, struct jm_error *error);
/* `made` is false if memory ran out while the page was written. */
int jm_page_file_close(FILE *out, const char *file, bool made, struct jm_error *error);

#endif
