#include "profile/profiler.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/gpu_load.h"
#include "analysis/tick.h"
#include "base/clock.h"
#include "base/text.h"
#include "base/thread.h"
#include "monitor/mailbox.h"

#define KEEP_ALIVE_NS (500 * JM_NS_PER_MS)
#define FILE_OPEN_TIMEOUT_NS (5 * JM_NS_PER_S)

enum {
    WORKING_MEMORY_BYTES = 1 << 30,
    MAX_CAPTURES = 10,
    MAX_WAITS_FOR_NSYS = 14
};

struct profiler {
    struct jm_profile_options options;
    struct jm_recording *recording;

    /* The sampling thread's. */
    struct jm_sink sink;
    bool in_job[JM_MAX_GPUS];
    bool busy_in_tick;
    int64_t time_ms;

    /* The capturing thread's. */
    struct jm_sink results;
    char folder[PATH_MAX - 32];
    bool told_of_empty_capture;

    /* Shared by both. */
    struct jm_mailbox mailbox;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool busy, job_ended, finished;
};

static void post(struct jm_sink *sink, const struct jm_record *record)
{
    jm_mailbox_post(&JM_CONTAINER_OF(sink, struct profiler, results)->mailbox, record);
}

/* Waits for the deadline and then, if asked, for work on a GPU. False once the job has ended. */
static bool await(struct profiler *profiler, int64_t deadline_ns, bool until_busy)
{
    struct timespec deadline = jm_timespec_of(deadline_ns);
    pthread_mutex_lock(&profiler->lock);
    while (!profiler->job_ended &&
           pthread_cond_timedwait(&profiler->changed, &profiler->lock, &deadline) == 0)
        continue;
    while (!profiler->job_ended && until_busy && !profiler->busy)
        pthread_cond_wait(&profiler->changed, &profiler->lock);
    bool running = !profiler->job_ended;
    pthread_mutex_unlock(&profiler->lock);
    return running;
}

/* Only the user can enter a folder from mkdtemp, so a report is private from its first byte. */
static int make_folder(struct profiler *profiler, struct jm_error *error)
{
    struct jm_writer_status status;
    jm_writer_await(profiler->recording->writer, jm_monotonic_ns() + FILE_OPEN_TIMEOUT_NS, &status);
    bool beside_recording = status.phase == JM_WRITER_OPEN && status.file.regular;
    jm_text_format(profiler->folder, sizeof profiler->folder, "%s.captures-XXXXXX",
                   beside_recording ? status.file.path : "jobmeter");
    if (!mkdtemp(profiler->folder))
        return jm_fail(error, "cannot make a folder for captures: %s", strerror(errno));
    return 0;
}

static int capture(struct profiler *profiler, int number, struct jm_error *error)
{
    const struct jm_nsys_session *session = &profiler->options.launch->session;
    char stem[PATH_MAX];
    char message[sizeof((struct jm_event *)0)->message];
    if (!*profiler->folder && make_folder(profiler, error) != 0)
        return -1;
    snprintf(stem, sizeof stem, "%s/%d", profiler->folder, number);
    if (jm_nsys_start(session, stem, error) != 0)
        return -1;
    jm_text_format(message, sizeof message, "capture %d started: %s" JM_NSYS_EXTENSION, number,
                   stem);
    jm_emit_event(&profiler->results, 0, JM_EVENT_CAPTURE, JM_NONE, number, message);
    await(profiler, jm_monotonic_ns() + profiler->options.duration_ms * JM_NS_PER_MS, false);
    pthread_mutex_lock(&profiler->lock);
    bool still_busy = profiler->busy;
    pthread_mutex_unlock(&profiler->lock);
    if (jm_nsys_stop(session, stem, error) != 0)
        return -1;
    int kernels = jm_nsys_kernels(stem, number, &profiler->results, error);
    if (kernels == 0 && still_busy && !profiler->told_of_empty_capture) {
        profiler->told_of_empty_capture = true;
        jm_emit_event(&profiler->results, 0, JM_EVENT_WARNING, JM_NONE, JM_NONE,
                      "a capture holds no kernel although the GPU was busy; nsys may be too old "
                      "for this driver, or the work may run in CUDA graphs or another process");
    }
    return kernels < 0 ? -1 : 0;
}

static void *capture_in_thread(void *context)
{
    struct profiler *profiler = context;
    struct jm_error error;
    int64_t due_ns = 0;
    for (int number = 1; number <= MAX_CAPTURES && await(profiler, due_ns, true); number++) {
        due_ns = jm_monotonic_ns() + profiler->options.interval_ms * JM_NS_PER_MS;
        if (capture(profiler, number, &error) == 0)
            continue;
        char message[sizeof error.message + 64];
        jm_text_format(message, sizeof message, "%s; there will be no more captures",
                       error.message);
        jm_emit_event(&profiler->results, 0, JM_EVENT_WARNING, JM_NONE, JM_NONE, message);
        break;
    }
    pthread_mutex_lock(&profiler->lock);
    profiler->finished = true;
    pthread_cond_broadcast(&profiler->changed);
    pthread_mutex_unlock(&profiler->lock);
    return NULL;
}

static void finish(struct profiler *profiler)
{
    pthread_mutex_lock(&profiler->lock);
    profiler->job_ended = true;
    pthread_cond_broadcast(&profiler->changed);
    while (!profiler->finished) {
        struct timespec soon = jm_timespec_of(jm_monotonic_ns() + KEEP_ALIVE_NS);
        profiler->recording->keep_alive(profiler->recording->context);
        pthread_cond_timedwait(&profiler->changed, &profiler->lock, &soon);
    }
    pthread_mutex_unlock(&profiler->lock);
    for (int waits = 0; waits < MAX_WAITS_FOR_NSYS; waits++) {
        profiler->recording->keep_alive(profiler->recording->context);
        if (jm_nsys_launch_end(profiler->options.launch, KEEP_ALIVE_NS / JM_NS_PER_MS))
            break;
    }
}

static bool shows_work(const struct jm_sample *sample)
{
    struct jm_reading readings[JM_GPU_METRICS_END] = {0};
    for (int metric = 0; metric < JM_GPU_METRICS_END; metric++)
        readings[metric].value = sample->values[metric];
    struct jm_gpu_load load = jm_gpu_load_of(readings);
    /* A MIG instance may report no activity at all. Then memory in use is the only sign. */
    if (isnan(load.share))
        return jm_tick_gauge(readings, JM_GPU_MEM_USED) >= WORKING_MEMORY_BYTES;
    return load.working;
}

static void end_tick(struct profiler *profiler)
{
    pthread_mutex_lock(&profiler->lock);
    if (profiler->busy_in_tick && !profiler->busy)
        pthread_cond_broadcast(&profiler->changed);
    profiler->busy = profiler->busy_in_tick;
    pthread_mutex_unlock(&profiler->lock);
    profiler->busy_in_tick = false;
}

static void put(struct jm_sink *sink, const struct jm_record *record)
{
    struct profiler *profiler = JM_CONTAINER_OF(sink, struct profiler, sink);
    struct jm_sink *next = &profiler->recording->sink;
    if (record->type == JM_RECORD_GPU)
        profiler->in_job[record->gpu->id] = record->gpu->in_job;
    else if (record->type == JM_RECORD_SAMPLE && record->sample->scope == JM_SCOPE_GPU)
        profiler->busy_in_tick |=
            profiler->in_job[record->sample->gpu] && shows_work(record->sample);
    else if (record->type == JM_RECORD_TICK_END)
        end_tick(profiler);
    else if (record->type == JM_RECORD_END)
        finish(profiler);
    /* A capture starts just after a tick, so its records get the time of the previous tick. */
    if (record->type == JM_RECORD_TICK || record->type == JM_RECORD_END)
        jm_mailbox_deliver(&profiler->mailbox, profiler->time_ms, next);
    if (record->type == JM_RECORD_TICK)
        profiler->time_ms = *record->time_ms;
    next->put(next, record);
}

struct jm_sink *jm_profiler_open(const struct jm_profile_options *options,
                                 struct jm_recording *recording)
{
    pthread_t thread;
    struct profiler *profiler = malloc(sizeof *profiler);
    if (!profiler)
        return NULL;
    *profiler = (struct profiler){.options = *options,
                                  .recording = recording,
                                  .sink.put = put,
                                  .results.put = post,
                                  .lock = PTHREAD_MUTEX_INITIALIZER};
    jm_condition_init(&profiler->changed);
    if (jm_mailbox_open(&profiler->mailbox) &&
        jm_thread_start(&thread, capture_in_thread, profiler) == 0)
        return &profiler->sink;
    jm_mailbox_close(&profiler->mailbox);
    free(profiler);
    return NULL;
}
