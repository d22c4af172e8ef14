#include "top/model/feed.h"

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
    STOP_PATIENCE_MS = 500
};

struct jm_feed {
    struct jm_top_source source;
    struct jm_live live;
    pthread_t thread;
    int news_fd, wish_fd; /* eventfds: to the caller, and to the thread */
    _Atomic(struct jm_frame *) frame;
    _Atomic int64_t wanted_ms;
    _Atomic int progress_pct; /* or JM_NONE */
    atomic_bool stopping, failed;
    struct jm_error error; /* the caller's once `failed` is set */
};

static void announce_failure(struct jm_feed *feed)
{
    feed->failed = true;
    eventfd_write(feed->news_fd, 1);
}

static int publish(struct jm_feed *feed, struct jm_frame *frame)
{
    if (!frame)
        return feed->failed ? -1 : jm_fail(&feed->error, "out of memory");
    jm_frame_free(atomic_exchange(&feed->frame, frame));
    eventfd_write(feed->news_fd, 1);
    return 0;
}

static void take_live_frame(struct jm_live *live, struct jm_frame *frame)
{
    struct jm_feed *feed = JM_CONTAINER_OF(live, struct jm_feed, live);
    if (publish(feed, frame) != 0)
        announce_failure(feed);
}

/* A later wish waits its turn, or fast play could outrun the reader and never be shown. */
static int wind(struct jm_feed *feed, struct jm_replay *replay, int64_t *position_ms)
{
    int64_t long_from_ns = jm_monotonic_ns() + LONG_READ_MS * JM_NS_PER_MS;
    int result = 1;
    while (result > 0 && !feed->stopping) {
        int64_t wanted_ms = feed->wanted_ms;
        *position_ms = JM_MIN(*position_ms, wanted_ms);
        result = jm_replay_wind(replay, *position_ms, &feed->error);
        if (jm_monotonic_ns() > long_from_ns)
            feed->progress_pct = (int)(jm_replay_progress(replay) * 100);
    }
    feed->progress_pct = JM_NONE;
    return result == 0 ? 0 : -1;
}

/* Only reading to the end tells how long the run is, and whether it is over. */
static int survey(struct jm_feed *feed, struct jm_replay *replay)
{
    int64_t position_ms = JM_MAX_TIME_MS;
    if (wind(feed, replay, &position_ms) != 0)
        return -1;
    struct jm_frame *frame = jm_replay_frame(replay);
    if (frame && !jm_frame_awaits_more(frame))
        feed->wanted_ms = frame->first_ms;
    jm_frame_free(frame);
    return 0;
}

static int play_once(struct jm_feed *feed, struct jm_replay *replay)
{
    int64_t position_ms = feed->wanted_ms;
    if (wind(feed, replay, &position_ms) != 0 || publish(feed, jm_replay_frame(replay)) != 0)
        return -1;
    eventfd_t wishes;
    poll(&(struct pollfd){.fd = feed->wish_fd, .events = POLLIN}, 1,
         position_ms == JM_MAX_TIME_MS ? FOLLOW_PAUSE_MS : -1);
    eventfd_read(feed->wish_fd, &wishes);
    return 0;
}

static void play(struct jm_feed *feed)
{
    struct jm_replay *replay =
        jm_replay_open(&feed->source.inputs, &feed->source.input_options, true, &feed->error);
    int result = replay ? survey(feed, replay) : -1;
    while (result == 0 && !feed->stopping)
        result = play_once(feed, replay);
    if (!feed->stopping)
        announce_failure(feed);
    jm_replay_close(replay);
}

static void release(struct jm_feed *feed)
{
    jm_live_close(&feed->live);
    jm_frame_free(feed->frame);
    jm_close(&feed->news_fd);
    jm_close(&feed->wish_fd);
    free(feed);
}

/* A fault in this thread must reach the handler that restores the terminal. */
static void *work(void *feed)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < JM_COUNT_OF(faults); i++)
        sigaddset(&signals, faults[i]);
    pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
    struct jm_monitor *monitor = ((struct jm_feed *)feed)->live.monitor;
    if (monitor)
        jm_monitor_run(monitor);
    else
        play(feed);
    return NULL;
}

static int start_thread(struct jm_feed *feed, struct jm_error *error)
{
    int cause = jm_thread_start(&feed->thread, work, feed);
    return cause ? jm_fail(error, "cannot start a thread: %s", strerror(cause)) : 0;
}

struct jm_feed *jm_feed_start(const struct jm_top_source *source, struct jm_error *error)
{
    struct jm_feed *feed = calloc(1, sizeof *feed);
    if (!feed) {
        jm_fail(error, "out of memory");
        return NULL;
    }
    feed->source = *source;
    feed->live.take = take_live_frame;
    feed->wanted_ms = JM_MAX_TIME_MS;
    feed->progress_pct = JM_NONE;
    feed->news_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    feed->wish_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    int result = 0;
    if (feed->news_fd < 0 || feed->wish_fd < 0)
        result = jm_fail(error, "cannot make an event descriptor: %s", strerror(errno));
    else if (source->inputs.files.count == 0)
        result = jm_live_open(&feed->live, &source->monitor, error);
    if (result == 0 && start_thread(feed, error) == 0)
        return feed;
    release(feed);
    return NULL;
}

bool jm_feed_stop(struct jm_feed *feed)
{
    feed->stopping = true;
    eventfd_write(feed->wish_fd, 1);
    if (feed->live.monitor)
        jm_monitor_stop(feed->live.monitor);
    struct timespec deadline = jm_timespec_of((jm_unix_ms() + STOP_PATIENCE_MS) * JM_NS_PER_MS);
    if (pthread_timedjoin_np(feed->thread, NULL, &deadline) != 0)
        return false;
    release(feed);
    return true;
}

int jm_feed_fd(const struct jm_feed *feed)
{
    return feed->news_fd;
}

int jm_feed_take(struct jm_feed *feed, struct jm_feed_news *news, struct jm_error *error)
{
    eventfd_t count;
    eventfd_read(feed->news_fd, &count);
    if (feed->failed) {
        *error = feed->error;
        return -1;
    }
    int percent = feed->progress_pct;
    news->frame = atomic_exchange(&feed->frame, NULL);
    news->progress = percent == JM_NONE ? NAN : percent / 100.0;
    return 0;
}

void jm_feed_want(struct jm_feed *feed, int64_t position_ms)
{
    if (atomic_exchange(&feed->wanted_ms, position_ms) != position_ms)
        eventfd_write(feed->wish_fd, 1);
}
