/* Turns watched processes into records, sparingly: a job may start millions. */
#ifndef JM_HOST_JOB_PROCESS_RECORDS_H
#define JM_HOST_JOB_PROCESS_RECORDS_H

#include "host/proc/process_table.h"

/* Writes the id of the scheduler's job that a process is in, or empty text. */
typedef void jm_job_finder(const struct jm_procfs *procfs, pid_t pid, char *id, size_t size);

struct jm_process_records {
    struct jm_sink *sink;
    int64_t pause_ms;        /* the least time between two samples of one process */
    jm_job_finder *find_job; /* for processes on a GPU; may be NULL */
    int next_id;
    int64_t brief_declared; /* processes that were declared while still young */
};

/* Within a tick: declares new processes, samples those that changed, and ends those that ended. */
void jm_process_records_emit(struct jm_process_records *records, struct jm_process_table *table,
                             int64_t time_ms, bool last_tick);

/* Declares a process that was found on a GPU, if need be, and returns its id. */
int jm_process_records_on_gpu(struct jm_process_records *records,
                              const struct jm_process_table *table, struct jm_host_process *process,
                              int64_t time_ms);

#endif
