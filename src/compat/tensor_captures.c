#include "compat/tensor_captures.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "analysis/kernels.h"
#include "base/thread.h"
#include "report/wording.h"

enum {
    LIKELY_ABOVE = 60,
    CAPTURE_MS = 10000,
    NAP_MS = 100
};

struct kernel_tally {
    struct jm_sink sink;
    struct jm_kernels kernels;
};

static void say(int pid, struct jm_phrase words)
{
    printf("  PID %d: %s\n", pid, words.text);
    fflush(stdout);
}

static void add_kernel(struct jm_sink *sink, const struct jm_record *record)
{
    jm_kernels_add(&JM_CONTAINER_OF(sink, struct kernel_tally, sink)->kernels, record->kernel);
}

static const char *file_of(const struct jm_tensor_target *target)
{
    return strrchr(target->stem, '/') + 1;
}

static void tell_result(const struct jm_tensor_target *target)
{
    struct kernel_tally tally = {.sink.put = add_kernel};
    struct jm_error error;
    struct jm_phrase words = jm_phrase("wrote %s" JM_NSYS_EXTENSION, file_of(target));
    int count = jm_nsys_kernels(target->stem, 0, &tally.sink, &error);
    if (count > 0)
        jm_phrase_add(&words, "; ", "%s of its kernel time is tensor-core work, going by names",
                      jm_percent_text(jm_kernels_share_pct(&tally.kernels, JM_KERNEL_TENSOR)).text);
    else
        jm_phrase_add(&words, "; ", "%s", count < 0 ? error.message : "no kernel ran");
    say(target->pid, words);
    free(tally.kernels.longest.items);
}

static bool succeeded(const struct jm_tensor_target *target, int result,
                      const struct jm_error *error)
{
    if (result != 0)
        say(target->pid, jm_phrase("the capture failed: %s", error->message));
    return result == 0;
}

static void *run_round(void *context)
{
    struct jm_tensor_captures *captures = context;
    struct jm_tensor_target *targets = captures->targets.items;
    size_t count = captures->targets.count;
    struct jm_error error;
    bool any = false;
    for (size_t i = 0; i < count && !captures->cut_short; i++) {
        int result = jm_nsys_start(&targets[i].session, targets[i].stem, &error);
        any |= targets[i].started = succeeded(&targets[i], result, &error);
    }
    for (int ms = 0; any && ms < CAPTURE_MS && !captures->cut_short; ms += NAP_MS)
        usleep(NAP_MS * 1000);
    for (size_t i = 0; i < count; i++)
        if (targets[i].started)
            targets[i].started = succeeded(
                &targets[i], jm_nsys_stop(&targets[i].session, targets[i].stem, &error), &error);
    for (size_t i = 0; i < count; i++)
        if (targets[i].started)
            tell_result(&targets[i]);
    captures->round_over = true;
    return NULL;
}

static void advise(struct jm_tensor_captures *captures, int pid)
{
    if (!jm_map_get(&captures->advised, pid) && jm_map_put(&captures->advised, pid, captures))
        say(pid,
            jm_phrase("nsys cannot attach to it; to have it captured, start it as your own with "
                      "'nsys launch --trace=cuda,nvtx --cuda-graph-trace=node COMMAND'"));
}

/* A capture covers its whole session, so the first of a session's processes stands for all. */
static void add_target(struct jm_tensor_captures *captures, int pid,
                       const struct jm_nsys_session *session)
{
    for (size_t i = 0; i < captures->targets.count; i++)
        if (strcmp(captures->targets.items[i].session.name, session->name) == 0)
            return;
    char folder[PATH_MAX - 64];
    char stamp[32];
    struct tm calendar;
    strftime(stamp, sizeof stamp, "%Y%m%d_%H%M%S", localtime_r(&(time_t){time(NULL)}, &calendar));
    struct jm_tensor_target *target =
        getcwd(folder, sizeof folder) ? JM_ARRAY_PUSH(&captures->targets) : NULL;
    if (!target) {
        say(pid, jm_phrase("no capture in the working folder: %s", strerror(errno)));
        return;
    }
    *target = (struct jm_tensor_target){.pid = pid, .session = *session};
    snprintf(target->stem, sizeof target->stem, "%s/profile_pid_%d_%s", folder, pid, stamp);
}

static bool is_likely(const struct jm_frame_process *process)
{
    return process->gpu && !process->gpu->stale && process->known &&
           (process->tensor.score > LIKELY_ABOVE || process->tensor.verdict == JM_TENSOR_YES);
}

static void start_round(struct jm_tensor_captures *captures)
{
    printf("\nLaunching detailed profiling for %s...\n",
           jm_counted((double)captures->targets.count, "process", "processes").text);
    for (size_t i = 0; i < captures->targets.count; i++)
        printf("  Launching nsys profile for PID %d -> %s" JM_NSYS_EXTENSION "\n",
               captures->targets.items[i].pid, file_of(&captures->targets.items[i]));
    captures->round_over = false;
    int cause = jm_thread_start(&captures->thread, run_round, captures);
    captures->in_round = cause == 0;
    if (cause)
        printf("  Cannot start a thread for that: %s\n", strerror(cause));
}

static void end_round(struct jm_tensor_captures *captures)
{
    if (captures->in_round)
        pthread_join(captures->thread, NULL);
    captures->in_round = false;
    captures->targets.count = 0;
}

void jm_tensor_captures_init(struct jm_tensor_captures *captures, int64_t interval_ms)
{
    *captures = (struct jm_tensor_captures){.interval_ms = interval_ms};
}

void jm_tensor_captures_consider(struct jm_tensor_captures *captures, const struct jm_frame *frame)
{
    if (!captures->in_round || captures->round_over)
        end_round(captures);
    bool due = !captures->in_round && frame->position_ms >= captures->due_ms;
    for (size_t i = 0; i < frame->processes.count; i++) {
        const struct jm_frame_process *process = &frame->processes.items[i];
        struct jm_nsys_session session;
        if (!is_likely(process))
            continue;
        if (!jm_nsys_session_of(process->pid, &session))
            advise(captures, process->pid);
        else if (due)
            add_target(captures, process->pid, &session);
    }
    if (due && captures->targets.count > 0) {
        captures->due_ms = frame->position_ms + captures->interval_ms;
        start_round(captures);
    }
}

void jm_tensor_captures_finish(struct jm_tensor_captures *captures)
{
    captures->cut_short = true;
    end_round(captures);
    free(captures->targets.items);
    jm_map_free(&captures->advised);
}
