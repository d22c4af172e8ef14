/* The public handle: a rolling summary, fed by the monitor in a thread or by a file. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "api/answer.h"
#include "api/failure.h"
#include "api/options.h"
#include "input/input.h"
#include "monitor/monitor.h"

struct jobmeter {
    pthread_mutex_t lock; /* guards `rolling` */
    struct jm_rolling rolling;

    /* A watch's alone. */
    struct jm_sink sink;
    struct jm_monitor *monitor;
    char *gpus;
    pthread_cond_t sampled;
    pthread_t thread;
    pid_t thread_owner; /* the process in which it runs; 0 when there is none */
};

static struct jobmeter *create(void)
{
    struct jobmeter *meter = calloc(1, sizeof *meter);
    if (!meter || !jm_rolling_open(&meter->rolling)) {
        free(meter);
        return NULL;
    }
    pthread_mutex_init(&meter->lock, NULL);
    pthread_cond_init(&meter->sampled, NULL);
    return meter;
}

/* A fork copies the handle, perhaps in the middle of a change, but not the thread. */
static bool is_inherited(const struct jobmeter *meter)
{
    return meter->thread_owner && meter->thread_owner != getpid();
}

void jobmeter_close(struct jobmeter *meter)
{
    if (!meter || is_inherited(meter))
        return;
    if (meter->thread_owner) {
        jm_monitor_stop(meter->monitor);
        pthread_join(meter->thread, NULL);
    }
    jm_monitor_close(meter->monitor);
    jm_rolling_close(&meter->rolling);
    pthread_cond_destroy(&meter->sampled);
    pthread_mutex_destroy(&meter->lock);
    free(meter->gpus);
    free(meter);
}

static int hand_out(struct jobmeter *made, int result, struct jobmeter **meter)
{
    if (result == 0)
        *meter = made;
    else
        jobmeter_close(made);
    return result;
}

/* The lock is let go between records, where the monitor may wait for /proc. */
static void put_locked(struct jm_sink *sink, const struct jm_record *record)
{
    struct jobmeter *meter = JM_CONTAINER_OF(sink, struct jobmeter, sink);
    pthread_mutex_lock(&meter->lock);
    meter->rolling.sink.put(&meter->rolling.sink, record);
    if (record->type == JM_RECORD_TICK_END)
        pthread_cond_signal(&meter->sampled);
    pthread_mutex_unlock(&meter->lock);
}

static int await_first_sample(struct jobmeter *meter, char *message)
{
    const struct jm_rolling *rolling = &meter->rolling;
    const struct jm_event *trouble = &rolling->trouble;
    int result = 0;
    pthread_mutex_lock(&meter->lock);
    while (rolling->summary->state.ticks == 0 || rolling->in_tick)
        pthread_cond_wait(&meter->sampled, &meter->lock);
    if (*trouble->kind)
        result = jm_api_fail(message, strcmp(trouble->kind, JM_EVENT_NO_GPU) == 0 ? ENODEV : EIO,
                             "%s", trouble->message);
    pthread_mutex_unlock(&meter->lock);
    return result;
}

static int start_watch(struct jobmeter *meter, const struct jobmeter_watch_options *options,
                       char *message)
{
    if (!meter || (options->gpus && !(meter->gpus = strdup(options->gpus))))
        return jm_api_fail(message, ENOMEM, "out of memory");
    const struct jm_monitor_options monitor = {.interval_ms = (int64_t)options->interval_ms,
                                               .gpus = meter->gpus,
                                               .no_counters = options->flags & JOBMETER_NO_COUNTERS,
                                               .gpu_processes_only = true,
                                               .await_driver = true};
    struct jm_error error;
    meter->rolling.keep_ms = options->keep_ms;
    meter->rolling.keep_ticks = options->keep_samples;
    meter->sink.put = put_locked;
    if (!(meter->monitor = jm_monitor_open(&monitor, &meter->sink, &error)))
        return jm_api_pass_error(message, EIO, &error);
    int cause = jm_monitor_start(meter->monitor, &meter->thread);
    if (cause)
        return jm_api_fail(message, EIO, "cannot start a thread: %s", strerror(cause));
    meter->thread_owner = getpid();
    return await_first_sample(meter, message);
}

int jobmeter_watch(const struct jobmeter_watch_options *options, struct jobmeter **meter,
                   char *message)
{
    struct jobmeter_watch_options taken;
    if (!meter)
        return jm_api_fail(message, EINVAL, "the place for the handle must not be NULL");
    *meter = NULL;
    if (jm_watch_options_take(options, &taken, message) != 0)
        return -EINVAL;
    struct jobmeter *made = create();
    return hand_out(made, start_watch(made, &taken, message), meter);
}

static int read_file(struct jobmeter *meter, const char *path, char *message)
{
    if (!meter)
        return jm_api_fail(message, ENOMEM, "out of memory");
    struct jm_error error;
    errno = 0;
    struct jm_input *input =
        jm_input_open(path, &(struct jm_input_options){0}, &meter->rolling.sink, &error);
    if (!input)
        return jm_api_pass_error(message, errno ? errno : ENOMEM, &error);
    const struct jm_header *header = &meter->rolling.summary->state.header;
    int result;
    do
        result = jm_input_step(input, &error);
    while (result > 0 && !header->lacks.processes);
    jm_input_close(input);
    if (header->lacks.processes)
        return jm_api_fail(message, EBADMSG,
                           "%s: a log of %s has no processes; 'jobmeter record' records them", path,
                           header->origin);
    return result < 0 ? jm_api_pass_error(message, EBADMSG, &error) : 0;
}

int jobmeter_open_recording(const char *path, struct jobmeter **meter, char *message)
{
    if (meter)
        *meter = NULL;
    if (!path || !meter)
        return jm_api_fail(message, EINVAL,
                           "the path and the place for the handle must not be NULL");
    struct jobmeter *made = create();
    return hand_out(made, read_file(made, path, message), meter);
}

static int refuse_inherited(const struct jobmeter *meter, char *message)
{
    return jm_api_fail(message, ECHILD,
                       "the watch belongs to process %d; start another after a fork",
                       meter->thread_owner);
}

int jobmeter_pids(struct jobmeter *meter, pid_t *pids, size_t room, char *message)
{
    if (!meter || (!pids && room > 0))
        return jm_api_fail(message, EINVAL, "the handle and the list must not be NULL");
    if (is_inherited(meter))
        return refuse_inherited(meter, message);
    pthread_mutex_lock(&meter->lock);
    int result = jm_answer_pids(&meter->rolling, pids, room, message);
    pthread_mutex_unlock(&meter->lock);
    return result;
}

int jobmeter_query(struct jobmeter *meter, pid_t pid, struct jobmeter_answer **answer,
                   char *message)
{
    if (answer)
        *answer = NULL;
    if (!meter || !answer)
        return jm_api_fail(message, EINVAL,
                           "the handle and the place for the answer must not be NULL");
    if (pid <= 0)
        return jm_api_fail(message, EINVAL, "%d is not a pid", pid);
    if (is_inherited(meter))
        return refuse_inherited(meter, message);
    pthread_mutex_lock(&meter->lock);
    int result = jm_answer_make(&meter->rolling, pid, answer, message);
    pthread_mutex_unlock(&meter->lock);
    return result;
}

const char *jobmeter_version(void)
{
    return JM_VERSION;
}
