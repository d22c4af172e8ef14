#include "monitor/gpu_source.h"

#include <string.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/text.h"

#define LONGEST_HOLD_NS (250 * JM_NS_PER_MS)
/* Enough to learn that there is no driver. A real one may take seconds to start. */
#define HOLD_FOR_START_NS (100 * JM_NS_PER_MS)
/* A healthy driver takes this long, so a job that ends sooner is no cause for a warning. */
#define USUAL_START_NS (500 * JM_NS_PER_MS)
#define OVERDUE_NS (2 * JM_NS_PER_S)
#define START_OVERDUE_NS (10 * JM_NS_PER_S)
#define HUNG_NS (30 * JM_NS_PER_S)
#define START_HUNG_NS (180 * JM_NS_PER_S)
#define PATIENCE_NS (2 * JM_NS_PER_S)
#define STEADY_NS (60 * JM_NS_PER_S)

enum {
    LONGEST_BACKOFF_SHIFT = 9
};

void jm_gpu_source_init(struct jm_gpu_source *source, const struct jm_monitor_options *options,
                        const struct jm_job_gpus *job_gpus, struct jm_gpu_pids *pids,
                        struct jm_sink *sink)
{
    *source = (struct jm_gpu_source){.worker.fd = -1, .persistent = options->retry_driver};
    jm_gpu_reply_init(&source->reader, job_gpus, pids, sink);
    const char **argument = source->worker.arguments;
    if (options->gpus) {
        *argument++ = "--gpus";
        *argument++ = options->gpus;
    }
    if (options->dcgm) {
        *argument++ = "--dcgm";
        *argument++ = options->dcgm;
    }
    if (options->no_counters)
        *argument = "--no-counters";
}

static void start_worker(struct jm_gpu_source *source)
{
    source->mourned = source->answered = false;
    source->start_error.message[0] = '\0';
    source->started_ns = jm_monotonic_ns();
    if (!jm_gpu_reply_restart(&source->reader))
        jm_fail(&source->start_error, "out of memory");
    else
        jm_worker_start(&source->worker, &source->start_error);
}

/* No replacement starts while one is stuck: each would hang on the same lock in the driver. */
void jm_gpu_source_ask(struct jm_gpu_source *source)
{
    jm_worker_see_off(&source->worker, PATIENCE_NS);
    bool vacant = source->worker.pid == 0 && (source->mourned || source->started_ns == 0);
    if (vacant && !source->given_up && jm_monotonic_ns() >= source->restart_ns)
        start_worker(source);
    jm_worker_ask(&source->worker);
}

int64_t jm_gpu_source_patience_ns(const struct jm_gpu_source *source, int64_t interval_ns,
                                  bool last_tick)
{
    const struct jm_worker *worker = &source->worker;
    if (worker->fd < 0 || !worker->asked_ns)
        return 0;
    if (!source->answered)
        return last_tick ? HOLD_FOR_START_NS : JM_MIN(interval_ns / 2, HOLD_FOR_START_NS);
    return last_tick ? LONGEST_HOLD_NS : JM_MIN(interval_ns / 2, LONGEST_HOLD_NS);
}

static void open_gap(struct jm_gpu_source *source, int64_t time_ms, const char *message)
{
    if (!source->in_gap)
        jm_emit_event(source->reader.out, time_ms, JM_EVENT_GPU_GAP, JM_NONE, JM_NONE, message);
    source->in_gap = true;
}

static void pass_reply(struct jm_gpu_source *source, int64_t time_ms, int64_t interval_ns)
{
    struct jm_worker *worker = &source->worker;
    /* The first reply waited for the driver to start; a later slow one was read across a hang. */
    bool fresh = !source->answered || worker->took_ns <= JM_MAX(2 * interval_ns, OVERDUE_NS);
    if (fresh && source->in_gap)
        jm_emit_event(source->reader.out, time_ms, JM_EVENT_GPU_RESUMED, JM_NONE, JM_NONE,
                      "GPU readings resumed");
    if (fresh)
        source->in_gap = false;
    else
        open_gap(source, time_ms,
                 "the GPU driver is too slow; GPU figures are missing until it answers in time");
    source->answered = true;
    source->delivered |= fresh;
    if (!jm_gpu_reply_read(&source->reader, worker->received.bytes, worker->reply_length, time_ms,
                           fresh))
        jm_worker_dismiss(worker);
    jm_buffer_drop(&worker->received, worker->reply_length);
    worker->reply_length = 0;
}

static void describe_end(const struct jm_gpu_source *source, char *message, size_t size)
{
    const struct jm_worker *worker = &source->worker;
    if (source->start_error.message[0])
        jm_text_format(message, size, "%s", source->start_error.message);
    else if (worker->pid == 0 && WIFSIGNALED(worker->wait_status))
        jm_text_format(
            message, size,
            "the GPU worker crashed or was killed (%s); GPU figures are missing until it restarts",
            strsignal(WTERMSIG(worker->wait_status)));
    else
        jm_text_format(
            message, size,
            "the GPU worker ended unexpectedly; GPU figures are missing until it restarts");
}

static void mourn(struct jm_gpu_source *source, int64_t time_ms)
{
    struct jm_worker *worker = &source->worker;
    int64_t now_ns = jm_monotonic_ns();
    source->mourned = true;
    if (worker->received.length)
        jm_gpu_reply_read(&source->reader, worker->received.bytes, worker->received.length, time_ms,
                          false);
    worker->received.length = 0;
    /* A driver that has worked may be in the middle of a reload. */
    bool no_driver = source->reader.worker_finished && !source->delivered;
    source->given_up = no_driver && !source->persistent;
    source->in_gap |= no_driver; /* the worker has said why */
    if (source->given_up)
        return;
    char message[400];
    jm_worker_see_off(worker, PATIENCE_NS);
    describe_end(source, message, sizeof message);
    open_gap(source, time_ms, message);
    source->failures = now_ns - source->started_ns > STEADY_NS ? 0 : source->failures;
    source->restart_ns = now_ns + (JM_NS_PER_S / 2 << source->failures);
    source->failures = JM_MIN(source->failures + 1, LONGEST_BACKOFF_SHIFT);
}

static void judge_delay(struct jm_gpu_source *source, int64_t time_ms, bool last_tick)
{
    struct jm_worker *worker = &source->worker;
    int64_t waited_ns = jm_monotonic_ns() - worker->asked_ns;
    if (source->answered && waited_ns > OVERDUE_NS)
        open_gap(source, time_ms,
                 "the GPU driver does not answer; GPU figures are missing until it does");
    else if (!source->answered && waited_ns > START_OVERDUE_NS)
        open_gap(source, time_ms,
                 "the GPU driver is slow to start; GPU figures are missing until it has");
    else if (!source->answered && last_tick && !source->in_gap && waited_ns < USUAL_START_NS)
        jm_emit_event(source->reader.out, time_ms, JM_EVENT_NO_GPU, JM_NONE, 0,
                      "the job ended before the GPU driver had started");
    else if (!source->answered && last_tick)
        open_gap(source, time_ms,
                 "the GPU driver had not started by the end, so there are no GPU figures");
    if (waited_ns > (source->answered ? HUNG_NS : START_HUNG_NS))
        jm_worker_dismiss(worker);
}

void jm_gpu_source_emit(struct jm_gpu_source *source, int64_t time_ms, int64_t interval_ns,
                        bool last_tick)
{
    const struct jm_worker *worker = &source->worker;
    if (worker->reply_length)
        pass_reply(source, time_ms, interval_ns);
    else if (worker->fd >= 0 && worker->asked_ns)
        judge_delay(source, time_ms, last_tick);
    if (worker->fd < 0 && !source->mourned)
        mourn(source, time_ms);
}

void jm_gpu_source_free(struct jm_gpu_source *source)
{
    jm_gpu_reply_free(&source->reader);
}
