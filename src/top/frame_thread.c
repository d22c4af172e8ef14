#include "top/frame_thread.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/descriptors.h"
#include "base/thread.h"
#include "top/model/live.h"
#include "top/replay/replay.h"

enum {
    FOLLOW_PAUSE_MS = 500,
    LONG_READ_MS = 200,
    STOP_WAIT_MS = 500
};

struct jm_frame_thread {
    struct jm_top_source source;
    struct jm_live live;
    pthread_t id;
    int update_fd, request_fd; /* eventfds: to the caller, and to the thread */
    _Atomic(struct jm_frame *) frame;
    _Atomic int64_t wanted_ms;
    _Atomic int progress_pct; /* or JM_NONE */
    atomic_bool stopping, failed;
    struct jm_error error; /* the caller's once `failed` is set */
};

static void announce_failure(struct jm_frame_thread *thread)
{
    thread->failed = true;
    eventfd_write(thread->update_fd, 1);
}

static int publish(struct jm_frame_thread *thread, struct jm_frame *frame)
{
    if (!frame)
        return thread->failed ? -1 : jm_fail(&thread->error, "out of memory");
    jm_frame_free(atomic_exchange(&thread->frame, frame));
    eventfd_write(thread->update_fd, 1);
    return 0;
}

static void take_live_frame(struct jm_live *live, struct jm_frame *frame)
{
    struct jm_frame_thread *thread = JM_CONTAINER_OF(live, struct jm_frame_thread, live);
    if (publish(thread, frame) != 0)
        announce_failure(thread);
}

/* A later wish waits its turn, or fast play could outrun the reader and never be shown. */
static int seek(struct jm_frame_thread *thread, struct jm_replay *replay, int64_t *position_ms)
{
    int64_t long_from_ns = jm_monotonic_ns() + LONG_READ_MS * JM_NS_PER_MS;
    int result = 1;
    while (result > 0 && !thread->stopping) {
        int64_t wanted_ms = thread->wanted_ms;
        *position_ms = JM_MIN(*position_ms, wanted_ms);
        result = jm_replay_seek(replay, *position_ms, &thread->error);
        if (jm_monotonic_ns() > long_from_ns)
            thread->progress_pct = (int)(jm_replay_progress(replay) * 100);
    }
    thread->progress_pct = JM_NONE;
    return result == 0 ? 0 : -1;
}

/* Only reading to the end tells how long the run is, and whether it is over. */
static int survey(struct jm_frame_thread *thread, struct jm_replay *replay)
{
    int64_t position_ms = JM_MAX_TIME_MS;
    if (seek(thread, replay, &position_ms) != 0)
        return -1;
    struct jm_frame *frame = jm_replay_frame(replay);
    if (frame && !jm_frame_awaits_more(frame))
        thread->wanted_ms = frame->first_ms;
    jm_frame_free(frame);
    return 0;
}

static int play_once(struct jm_frame_thread *thread, struct jm_replay *replay)
{
    int64_t position_ms = thread->wanted_ms;
    if (seek(thread, replay, &position_ms) != 0 || publish(thread, jm_replay_frame(replay)) != 0)
        return -1;
    eventfd_t requests;
    poll(&(struct pollfd){.fd = thread->request_fd, .events = POLLIN}, 1,
         position_ms == JM_MAX_TIME_MS ? FOLLOW_PAUSE_MS : -1);
    eventfd_read(thread->request_fd, &requests);
    return 0;
}

static void play(struct jm_frame_thread *thread)
{
    struct jm_replay *replay =
        jm_replay_open(&thread->source.inputs, &thread->source.input_options, true, &thread->error);
    int result = replay ? survey(thread, replay) : -1;
    while (result == 0 && !thread->stopping)
        result = play_once(thread, replay);
    if (!thread->stopping)
        announce_failure(thread);
    jm_replay_close(replay);
}

static void release(struct jm_frame_thread *thread)
{
    jm_live_close(&thread->live);
    jm_frame_free(thread->frame);
    jm_close(&thread->update_fd);
    jm_close(&thread->request_fd);
    free(thread);
}

/* A fault in this thread must reach the handler that restores the terminal. */
static void *work(void *thread)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < JM_COUNT_OF(faults); i++)
        sigaddset(&signals, faults[i]);
    pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
    struct jm_monitor *monitor = ((struct jm_frame_thread *)thread)->live.monitor;
    if (monitor)
        jm_monitor_run(monitor);
    else
        play(thread);
    return NULL;
}

static int start_thread(struct jm_frame_thread *thread, struct jm_error *error)
{
    int cause = jm_thread_start(&thread->id, work, thread);
    return cause ? jm_fail(error, "cannot start a thread: %s", strerror(cause)) : 0;
}

struct jm_frame_thread *jm_frame_thread_start(const struct jm_top_source *source,
                                              struct jm_error *error)
{
    struct jm_frame_thread *thread = calloc(1, sizeof *thread);
    if (!thread) {
        jm_fail(error, "out of memory");
        return NULL;
    }
    thread->source = *source;
    thread->live.take = take_live_frame;
    thread->wanted_ms = JM_MAX_TIME_MS;
    thread->progress_pct = JM_NONE;
    thread->update_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    thread->request_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    int result = 0;
    if (thread->update_fd < 0 || thread->request_fd < 0)
        result = jm_fail(error, "cannot make an event descriptor: %s", strerror(errno));
    else if (source->inputs.files.count == 0)
        result = jm_live_open(&thread->live, &source->monitor, error);
    if (result == 0 && start_thread(thread, error) == 0)
        return thread;
    release(thread);
    return NULL;
}

bool jm_frame_thread_stop(struct jm_frame_thread *thread)
{
    thread->stopping = true;
    eventfd_write(thread->request_fd, 1);
    if (thread->live.monitor)
        jm_monitor_stop(thread->live.monitor);
    struct timespec deadline = jm_timespec_of((jm_unix_ms() + STOP_WAIT_MS) * JM_NS_PER_MS);
    if (pthread_timedjoin_np(thread->id, NULL, &deadline) != 0)
        return false;
    release(thread);
    return true;
}

int jm_frame_thread_fd(const struct jm_frame_thread *thread)
{
    return thread->update_fd;
}

int jm_frame_thread_take(struct jm_frame_thread *thread, struct jm_frame_update *update,
                         struct jm_error *error)
{
    eventfd_t count;
    eventfd_read(thread->update_fd, &count);
    if (thread->failed) {
        *error = thread->error;
        return -1;
    }
    int percent = thread->progress_pct;
    update->frame = atomic_exchange(&thread->frame, NULL);
    update->progress = percent == JM_NONE ? NAN : percent / 100.0;
    return 0;
}

void jm_frame_thread_request(struct jm_frame_thread *thread, int64_t position_ms)
{
    if (atomic_exchange(&thread->wanted_ms, position_ms) != position_ms)
        eventfd_write(thread->request_fd, 1);
}
