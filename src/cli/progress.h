/* A progress bar on stderr, drawn only on a terminal and only once the work proves slow. */
#ifndef JM_CLI_PROGRESS_H
#define JM_CLI_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

struct jm_progress {
    const char *path;
    int64_t due_ns;
    unsigned frames;
};

/* `path` must outlive the bar. */
struct jm_progress jm_progress_start(const char *path);

/* `fraction` runs from 0 to 1; where it is negative, a marker moves to and fro. */
void jm_progress_show(struct jm_progress *progress, double fraction);

/* Leaves the terminal's line empty. */
void jm_progress_end(const struct jm_progress *progress);

#endif
