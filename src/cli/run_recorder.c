#include "cli/run_recorder.h"

#include <malloc.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/monitor_options.h"
#include "model/secrets.h"

/* Less than the job's parent waits for the recorder. */
#define DISK_PATIENCE_NS JM_NS_PER_S

void jm_run_recorder_say(void *recorder, const char *message)
{
    const struct jm_run_recorder *self = recorder;
    char printable[1024];
    char line[1100];
    jm_text_printable(printable, sizeof printable, message);
    snprintf(line, sizeof line, "jobmeter: %s\n", printable);
    self->write(self->context, line);
}

void jm_run_recorder_bide(void *recorder)
{
    const struct jm_run_recorder *self = recorder;
    self->write(self->context, "");
}

bool jm_run_recorder_open(struct jm_run_recorder *recorder, struct jm_target target)
{
    struct jm_run_options *options = recorder->options;
    struct jm_error error;
    /* Folded as it comes, so that the summary needs neither the disk nor time to read it. */
    recorder->summary = options->quiet ? NULL : jm_summary_open();
    recorder->recording =
        (struct jm_recording){.warn = jm_run_recorder_say,
                              .bide = jm_run_recorder_bide,
                              .context = recorder,
                              .also = recorder->summary ? &recorder->summary->sink : NULL};
    /* Each thread's arena would reserve 64 MiB of the job's `ulimit -v`. */
    mallopt(M_ARENA_MAX, 1);
    jm_cli_raise_descriptor_limit();
    options->monitor.target = target;
    struct jm_sink *sink = jm_profile_sink(&options->profile, &recorder->recording);
    recorder->monitor = jm_monitor_open(&options->monitor, sink, &error);
    if (!recorder->monitor) {
        char message[sizeof error.message + 32];
        jm_text_format(message, sizeof message, "%s; the job runs unrecorded", error.message);
        jm_run_recorder_say(recorder, message);
        return false;
    }
    struct jm_masking masking = {0};
    for (char **argument = options->command; argument && *argument; argument++)
        jm_arguments_add_masked(&jm_monitor_header(recorder->monitor)->command, *argument,
                                &masking);
    return true;
}

bool jm_run_recorder_start(struct jm_run_recorder *recorder, pid_t name_by)
{
    struct jm_error error;
    bool started = jm_recording_start(&recorder->recording, recorder->options->output,
                                      jm_monitor_header(recorder->monitor), name_by, &error) == 0;
    if (!started)
        jm_run_recorder_say(recorder, "out of memory or threads; the job runs unrecorded");
    return started;
}

void jm_run_recorder_run(struct jm_run_recorder *recorder)
{
    jm_slurm_deadline_open(&recorder->deadline, recorder->monitor);
    jm_monitor_run(recorder->monitor);
    jm_slurm_deadline_close(&recorder->deadline);
    jm_run_recorder_bide(recorder);
    recorder->whole =
        jm_recording_finish(&recorder->recording, DISK_PATIENCE_NS, &recorder->status);
}
