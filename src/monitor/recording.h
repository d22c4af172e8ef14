/* A monitor's records on their way to a file, with one warning for each kind of trouble. */
#ifndef JM_MONITOR_RECORDING_H
#define JM_MONITOR_RECORDING_H

#include <sys/types.h>

#include "monitor/monitor.h"
#include "stream/writer.h"

/* Starts as all zeros, but for the first five. */
struct jm_recording {
    void (*warn)(void *context, const char *message);
    void (*bide)(void *context); /* under `run`: has the job's parent wait some more */
    void *context;
    struct jm_sink *also;               /* gets every record too; may be NULL */
    struct jm_monitor *sole_purpose_of; /* is stopped when a pipe's reader leaves; may be NULL */

    struct jm_sink sink; /* for the monitor */
    struct jm_writer *writer;
    bool warned_of_disk, warned_of_driver;
};

/* Readies `sink`. No record may arrive before jm_recording_start. */
struct jm_sink *jm_recording_sink(struct jm_recording *recording);

/* Has the file opened in the background. `pattern` is as in jm_output_name, and must outlive it. */
int jm_recording_start(struct jm_recording *recording, const char *pattern,
                       const struct jm_header *header, pid_t pid, struct jm_error *error);

/* Waits a bounded time for the disk and closes. Returns whether everything reached the file. */
bool jm_recording_finish(struct jm_recording *recording, int64_t patience_ns,
                         struct jm_writer_status *status);

#endif
