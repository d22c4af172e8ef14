/*
 * The recorders on a job's other nodes. When the command starts its first step they are started as
 * one more, which overlaps it. Their standard input tells them which sruns are the command's, and
 * they end when it closes.
 */
#ifndef JM_RUN_REMOTE_RECORDERS_H
#define JM_RUN_REMOTE_RECORDERS_H

#include "monitor/monitor.h"
#include "monitor/recording.h"
#include "sched/slurm/line.h"
#include "sched/slurm/sruns.h"

/* The command of jobmeter's that an outpost runs, and how the lines that it prints start. */
#define JM_OUTPOST_COMMAND "slurm-node"
#define JM_OUTPOST_READY "jobmeter-ready"
#define JM_OUTPOST_CALL "jobmeter-call" /* is anyone still there? Any line answers it */
#define JM_OUTPOST_WARNING "jobmeter-warning "
#define JM_OUTPOST_FILE "jobmeter-file "

/* Starts as all zeros, but for the first four. */
struct jm_outposts {
    struct jm_monitor *monitor;
    struct jm_recording *recording;
    const struct jm_monitor_options *options;
    const char *output; /* may be NULL */

    struct jm_companion companion;
    struct jm_slurm_line srun;
    bool started, warned, told_of_brief_step, passed_on_warning;
    int wanted, ready;
    int64_t next_look_ms;   /* outside Slurm: for an srun */
    char complaint[200];    /* the first thing that srun said */
    struct jm_buffer files; /* the outposts' recordings, each followed by a NUL */
};

/* Before jm_monitor_run. */
void jm_outposts_open(struct jm_outposts *outposts);

/* After it. Waits a few seconds at most, and leaves no step behind. */
void jm_outposts_close(struct jm_outposts *outposts);

/* An outpost's side: a line of its input. False if it is none. */
bool jm_outpost_parse_srun(const char *line, int64_t time_ms, struct jm_srun *srun);

#endif
