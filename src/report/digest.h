/* A job in a few figures that outlive its summaries: for lists of jobs, and to compare two. */
#ifndef JM_REPORT_DIGEST_H
#define JM_REPORT_DIGEST_H

#include "report/page.h"

enum jm_digest_figure {
    JM_DIGEST_DURATION,
    JM_DIGEST_CPU_TIME,
    JM_DIGEST_PEAK_MEMORY,
    JM_DIGEST_GPUS,
    JM_DIGEST_GPU_TIME,
    JM_DIGEST_WORKING,
    JM_DIGEST_ENERGY,
    JM_DIGEST_POWER,
    JM_DIGEST_UTIL,
    JM_DIGEST_SM_ACTIVE,
    JM_DIGEST_OCCUPANCY,
    JM_DIGEST_TENSOR_ACTIVE,
    JM_DIGEST_DRAM_ACTIVE,
    JM_DIGEST_MEM_UTIL,
    JM_DIGEST_GPU_MEMORY,
    JM_DIGEST_TEMPERATURE,
    JM_DIGEST_FIGURE_COUNT
};

struct jm_digest {
    struct jm_phrase name; /* the file's, or the scheduler's id for a job of several files */
    struct jm_phrase title;
    struct jm_phrase end;      /* "exit 0", "time_limit" */
    struct jm_phrase findings; /* ids with commas between; "none" if healthy; "-" if not judged */
    bool failed;
    bool partial;                           /* a node is missing or cut short */
    double figures[JM_DIGEST_FIGURE_COUNT]; /* NAN when missing */
    bool estimated[JM_DIGEST_FIGURE_COUNT];
};

struct jm_digest_column {
    const char *label;
    enum jm_metric like; /* a metric in the same unit */
};

extern const struct jm_digest_column jm_digest_columns[JM_DIGEST_FIGURE_COUNT];

/* False when memory ran out. */
bool jm_digest_of(const struct jm_job *job, const char *path, struct jm_digest *digest);

/* An estimate starts with '~'. */
struct jm_phrase jm_digest_text(const struct jm_digest *digest, enum jm_digest_figure figure);

/* Explains the marks under a table: '~' if any figure is `estimated`, and '*' for a partial job. */
void jm_digest_write_key(struct jm_page *page, const bool *estimated, bool partial);

#endif
