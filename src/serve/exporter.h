/* Samples the node in a thread, and keeps the last tick as a page of Prometheus text. */
#ifndef JM_SERVE_EXPORTER_H
#define JM_SERVE_EXPORTER_H

#include "base/buffer.h"
#include "monitor/monitor.h"

struct jm_exporter;

/*
 * Takes the interval, which must be set, and the GPU options. `tell` is called from the thread,
 * with news of the sources. It returns once there is a page, or after a moment.
 */
struct jm_exporter *jm_exporter_start(const struct jm_monitor_options *options,
                                      const char *record_folder, void (*tell)(const char *message),
                                      struct jm_error *error);

/* A thread that is stuck in the kernel is left behind, with what it holds. */
void jm_exporter_stop(struct jm_exporter *exporter);

/* Adds the page; or, when ticks have stopped coming, only the word that they have. */
void jm_exporter_page(struct jm_exporter *exporter, struct jm_buffer *out);

#endif
