/* How reports and advice speak of a scheduler. Any member may be NULL, and is then left out. */
#ifndef JM_SCHED_WORDS_H
#define JM_SCHED_WORDS_H

#include <stddef.h>

/* What a job can ask for. */
enum jm_resource {
    JM_RESOURCE_GPUS_PER_NODE,
    JM_RESOURCE_CORES_PER_TASK,
    JM_RESOURCE_BYTES_PER_NODE,
    JM_RESOURCE_SECONDS
};

/* What a job should ask for on each node, and how it asked last time. */
struct jm_advised {
    double gpus, cores, bytes, seconds;
    int tasks, nodes;
    const char *forms; /* the header's `request_forms` */
};

struct jm_scheduler_words {
    const char *title; /* in a sentence, as in "... job 42" */

    /* Commands, which advice quotes in brackets. */
    const char *start_tasks; /* starts several processes on each node */
    const char *chain_jobs;  /* submits a job that waits for another to succeed */
    const char *avoid_node;  /* keeps a job off a node */
    const char *limit_step;  /* gives one step less memory than its job */

    /* Requests in a job script: what starts such a line, and the option that follows. Both or
     * neither. The option is left empty if the job's form cannot express it. */
    const char *directive;
    void (*write_request)(char *option, size_t size, enum jm_resource resource,
                          const struct jm_advised *advised);
};

#endif
