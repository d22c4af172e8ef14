/* Prometheus's text format, version 0.0.4, with the catalogue's metrics in its base units. */
#ifndef JM_EXPORT_PROMETHEUS_H
#define JM_EXPORT_PROMETHEUS_H

#include "base/buffer.h"
#include "model/value.h"

#define JM_PROMETHEUS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* What stands between a series' braces. It starts as all zeros. */
struct jm_labels {
    char text[1024];
};

/* An empty value is left out, as Prometheus reads it; so is a label that does not fit. */
void jm_labels_add(struct jm_labels *labels, const char *name, const char *value);

/* A metric's series must follow one another. Its heading is written with the first. */
struct jm_family {
    const char *name; /* without "jobmeter_"; a counter's ends with "_total" */
    const char *help;
    bool started;
};

/* `labels` may be NULL. */
void jm_prometheus_series(struct jm_buffer *out, struct jm_family *family,
                          const struct jm_labels *labels, double value);

/* One entity: a node, a GPU, a job. */
struct jm_prometheus_row {
    struct jm_labels labels;
    struct jm_value values[JM_METRIC_COUNT];
};

/* Writes the rows' present values of a scope, under names that start with `prefix`. */
void jm_prometheus_rows(struct jm_buffer *out, const char *prefix, enum jm_scope scope,
                        const struct jm_prometheus_row *rows, size_t count);

#endif
