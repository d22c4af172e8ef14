/* The stages that every recorder of `run` goes through: a command's, a step's, another node's. */
#ifndef JM_CLI_RUN_RECORDER_H
#define JM_CLI_RUN_RECORDER_H

#include "cli/profile_options.h"
#include "monitor/recording.h"
#include "report/text.h"
#include "sched/slurm/deadline.h"

struct jm_run_options {
    struct jm_monitor_options monitor;
    struct jm_profile_request profile;
    const char *output;
    bool quiet;
    char **command; /* NULL on a node that does not run it */
    struct jm_text_options text;
};

/* Starts as all zeros, but for the first three. Its process exits after it, so nothing is freed. */
struct jm_run_recorder {
    struct jm_run_options *options;
    void (*write)(void *context, const char *text); /* to stderr; "" asks for more time */
    void *context;

    struct jm_monitor *monitor;
    struct jm_recording recording;
    struct jm_slurm_deadline deadline;
    struct jm_summary *summary;
    struct jm_writer_status status;
    bool whole; /* everything reached the file */
};

/* These two return false after saying why. The header may be added to between them. */
bool jm_run_recorder_open(struct jm_run_recorder *recorder, struct jm_target target);
bool jm_run_recorder_start(struct jm_run_recorder *recorder, pid_t name_by);

/* Records until the monitor ends, and closes the file. */
void jm_run_recorder_run(struct jm_run_recorder *recorder);

/* The summary and the file's name. `others` are other nodes' recordings, each followed by a NUL. */
void jm_run_recorder_sum_up(struct jm_run_recorder *recorder, const struct jm_buffer *others);

/* "jobmeter: ..." on the job's stderr. The first parameter is the recorder. */
void jm_run_recorder_say(void *recorder, const char *message);
void jm_run_recorder_bide(void *recorder);

/* The recorder of a node's ranks, for jm_rank_serve. `options` is a struct jm_run_options. */
void jm_run_record_ranks(int listener_fd, void *options);

#endif
