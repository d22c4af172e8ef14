#include "launch/parent.h"

#include <assert.h>
#include <limits.h>
#include <poll.h>
#include <unistd.h>

#include "base/array.h"
#include "base/child.h"
#include "base/clock.h"
#include "base/descriptors.h"

#define RECORDER_EXIT_NS (50 * JM_NS_PER_MS)

enum {
    MAX_QUEUED_BYTES = 1 << 20,
    /* After the job's end, how long the recorder may be silent, and how long stderr may be full. */
    FINISH_TIMEOUT_MS = 2000
};

void jm_parent_init(struct jm_parent *parent, struct jm_launch *launch)
{
    *parent = (struct jm_parent){.launch = launch, .link_fd = -1, .terminal_fd = -1};
    launch->parent = getpid();
}

void jm_parent_say(struct jm_parent *parent, const char *text)
{
    if (parent->stderr_queue.length < MAX_QUEUED_BYTES)
        jm_buffer_add_text(&parent->stderr_queue, text);
}

/* Call it when stderr is ready. A pipe then takes PIPE_BUF bytes without blocking. */
static void write_queued(struct jm_parent *parent)
{
    struct jm_buffer *queue = &parent->stderr_queue;
    ssize_t written = write(STDERR_FILENO, queue->bytes, JM_MIN(queue->length, PIPE_BUF));
    jm_buffer_drop(queue, written > 0 ? (size_t)written : queue->length);
    parent->launch->parent_written += JM_MAX(written, 0);
}

int jm_parent_receive(struct jm_parent *parent)
{
    struct jm_link_message message;
    int result = jm_link_receive(parent->link_fd, &message);
    if (result == 0) {
        jm_close(&parent->link_fd);
        if (!parent->recorder_done)
            jm_parent_say(parent, "jobmeter: the recorder died; the job is not affected, and what "
                                  "was recorded can be read\n");
    }
    if (result <= 0)
        return -1;
    if (message.kind == JM_LINK_TEXT)
        jm_parent_say(parent, message.text);
    parent->recorder_done |= message.kind == JM_LINK_DONE;
    return (int)message.kind;
}

bool jm_parent_poll(struct jm_parent *parent, int signal_fd, int timeout_ms)
{
    struct pollfd sources[] = {
        {.fd = parent->link_fd, .events = POLLIN},
        {.fd = parent->stderr_queue.length ? STDERR_FILENO : -1, .events = POLLOUT},
        {.fd = signal_fd, .events = POLLIN}};
    if (poll(sources, JM_COUNT_OF(sources), timeout_ms) <= 0)
        return false;
    if (sources[0].revents)
        jm_parent_receive(parent);
    if (sources[1].revents)
        write_queued(parent);
    return true;
}

void jm_parent_read_proc(const struct jm_parent *parent, pid_t pid, const char *name, char *text,
                         size_t size)
{
    ssize_t length = jm_read_proc_file(pid, name, text, size);
    parent->launch->parent_read += JM_MAX(length, 0);
}

static bool recorder_is_working(const struct jm_parent *parent)
{
    return parent->link_fd >= 0 && !parent->recorder_done;
}

/* A capture can take minutes to write out. An early Ctrl-C may still be meant for the job. */
static bool user_gives_up(const struct jm_parent *parent)
{
    bool interrupted = jm_take_signal(SIGINT, NULL, 0);
    return interrupted && jm_monotonic_ns() - parent->job_end_ns > FINISH_TIMEOUT_MS * JM_NS_PER_MS;
}

void jm_parent_finish(struct jm_parent *parent)
{
    assert(parent->job_end_ns != 0);
    parent->launch->end_ns = parent->job_end_ns;
    jm_link_send(parent->link_fd, &(struct jm_link_message){.kind = JM_LINK_ENDED});
    if (parent->recorder)
        kill(parent->recorder, SIGCONT);
    while (recorder_is_working(parent) || parent->stderr_queue.length > 0)
        if (!jm_parent_poll(parent, -1, FINISH_TIMEOUT_MS) || user_gives_up(parent))
            break;
    if (recorder_is_working(parent)) {
        jm_parent_say(parent, "jobmeter: the recorder has not finished, so there is no summary\n");
        jm_parent_poll(parent, -1, 0);
    }
    /* A container's init may never reap it. The wait is short, since it may hang as it exits. */
    struct jm_child recorder = {.pid = parent->recorder, .start_ticks = -1};
    if (!recorder_is_working(parent))
        jm_child_wait(&recorder, jm_monotonic_ns() + RECORDER_EXIT_NS);
    jm_buffer_free(&parent->stderr_queue);
}
