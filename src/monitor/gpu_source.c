#include "monitor/gpu_source.h"

#include "base/clock.h"

#define LONGEST_HOLD_NS (250 * JM_NS_PER_MS)
/* Enough to learn that there is no driver. A real one may take seconds to start. */
#define HOLD_FOR_START_NS (100 * JM_NS_PER_MS)
/* A healthy driver takes this long, so a job that ends sooner is no cause for a warning. */
#define USUAL_START_NS (500 * JM_NS_PER_MS)
#define OVERDUE_NS (2 * JM_NS_PER_S)
#define START_OVERDUE_NS (10 * JM_NS_PER_S)

static const struct jm_worker_kind gpu_worker = {.program = "libexec/jobmeter/gpu-worker",
                                                 .name = "GPU worker",
                                                 .provides = "GPU figures",
                                                 .first_reply_timeout_ns = 180 * JM_NS_PER_S,
                                                 .reply_timeout_ns = 30 * JM_NS_PER_S};

void jm_gpu_source_init(struct jm_gpu_source *source, const struct jm_monitor_options *options,
                        const struct jm_job_gpus *job_gpus, struct jm_gpu_pids *pids,
                        struct jm_sink *sink)
{
    struct jm_worker *worker = &source->worker;
    *source = (struct jm_gpu_source){.retry_driver = options->retry_driver};
    jm_gpu_reply_init(&source->reader, job_gpus, pids, sink);
    jm_worker_init(worker, &gpu_worker);
    if (options->gpus) {
        jm_worker_add_argument(worker, "--gpus");
        jm_worker_add_argument(worker, options->gpus);
    }
    if (options->dcgm) {
        jm_worker_add_argument(worker, "--dcgm");
        jm_worker_add_argument(worker, options->dcgm);
    }
    if (options->no_counters)
        jm_worker_add_argument(worker, "--no-counters");
}

void jm_gpu_source_ask(struct jm_gpu_source *source)
{
    struct jm_worker *worker = &source->worker;
    if (jm_worker_start_if_due(worker) && !jm_gpu_reply_restart(&source->reader)) {
        jm_fail(&worker->start_error, "out of memory");
        jm_worker_disconnect(worker);
    }
    jm_worker_ask(worker, "\n");
}

int64_t jm_gpu_source_patience_ns(const struct jm_gpu_source *source, int64_t interval_ns,
                                  bool last_tick)
{
    if (!jm_worker_is_busy(&source->worker))
        return 0;
    int64_t hold_ns = source->worker.answered ? LONGEST_HOLD_NS : HOLD_FOR_START_NS;
    return last_tick ? hold_ns : JM_MIN(interval_ns / 2, hold_ns);
}

static void open_gap(struct jm_gpu_source *source, int64_t time_ms, const char *message)
{
    if (!source->in_gap)
        jm_emit_event(source->reader.out, time_ms, JM_EVENT_GPU_GAP, JM_NONE, JM_NONE, message);
    source->in_gap = true;
}

static void close_gap(struct jm_gpu_source *source, int64_t time_ms)
{
    if (source->in_gap)
        jm_emit_event(source->reader.out, time_ms, JM_EVENT_GPU_RESUMED, JM_NONE, JM_NONE,
                      "GPU readings resumed");
    source->in_gap = false;
}

static void pass_reply(struct jm_gpu_source *source, int64_t time_ms, int64_t interval_ns)
{
    struct jm_worker *worker = &source->worker;
    /* The first reply is slow because the driver starts. A later slow one holds old readings. */
    bool fresh = !worker->answered || worker->took_ns <= JM_MAX(2 * interval_ns, OVERDUE_NS);
    if (fresh)
        close_gap(source, time_ms);
    else
        open_gap(source, time_ms,
                 "the GPU driver is too slow; GPU figures are missing until it answers in time");
    source->delivered |= fresh;
    if (!jm_gpu_reply_read(&source->reader, worker->received.bytes, worker->reply_length, time_ms,
                           fresh))
        jm_worker_disconnect(worker);
    jm_worker_drop_reply(worker);
}

static void report_delay(struct jm_gpu_source *source, int64_t time_ms, bool last_tick)
{
    int64_t waited_ns = jm_monotonic_ns() - source->worker.asked_ns;
    if (source->worker.answered) {
        if (waited_ns > OVERDUE_NS)
            open_gap(source, time_ms,
                     "the GPU driver does not answer; GPU figures are missing until it does");
    } else if (waited_ns > START_OVERDUE_NS) {
        open_gap(source, time_ms,
                 "the GPU driver is slow to start; GPU figures are missing until it has");
    } else if (last_tick && !source->in_gap && waited_ns < USUAL_START_NS) {
        jm_emit_event(source->reader.out, time_ms, JM_EVENT_NO_GPU, JM_NONE, 0,
                      "the job ended before the GPU driver had started");
    } else if (last_tick) {
        open_gap(source, time_ms,
                 "the GPU driver had not started by the end, so there are no GPU figures");
    }
}

static void handle_exit(struct jm_gpu_source *source, int64_t time_ms)
{
    struct jm_worker *worker = &source->worker;
    char message[400];
    if (worker->received.length)
        jm_gpu_reply_read(&source->reader, worker->received.bytes, worker->received.length, time_ms,
                          false);
    /* A driver that has worked before may be in the middle of a reload. */
    bool no_driver = source->reader.worker_finished && !source->delivered;
    jm_worker_handle_exit(worker, !no_driver || source->retry_driver, message, sizeof message);
    source->in_gap |= no_driver; /* the worker has said why */
    open_gap(source, time_ms, message);
}

void jm_gpu_source_emit(struct jm_gpu_source *source, int64_t time_ms, int64_t interval_ns,
                        bool last_tick)
{
    struct jm_worker *worker = &source->worker;
    if (worker->reply_length)
        pass_reply(source, time_ms, interval_ns);
    else if (jm_worker_is_busy(worker))
        report_delay(source, time_ms, last_tick);
    jm_worker_check_timeout(worker);
    if (jm_worker_has_exited(worker))
        handle_exit(source, time_ms);
}

void jm_gpu_source_free(struct jm_gpu_source *source)
{
    jm_worker_free(&source->worker);
    jm_gpu_reply_free(&source->reader);
}
