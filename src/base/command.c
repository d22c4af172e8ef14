#include "base/command.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/child.h"
#include "base/clock.h"

#define WAIT_AFTER_KILL_NS JM_NS_PER_S

enum {
    MAX_OUTPUT_BYTES = 8 << 20,
    EXIT_POLL_MS = 10
};

bool jm_command_find(const char *name, char path[PATH_MAX])
{
    for (const char *folder = getenv("PATH"); folder && *folder; folder += *folder == ':') {
        int length = (int)strcspn(folder, ":");
        bool fits = snprintf(path, PATH_MAX, "%.*s/%s", length, folder, name) < PATH_MAX;
        if (*folder == '/' && fits && access(path, X_OK) == 0)
            return true;
        folder += length;
    }
    return false;
}

static bool is_full(const struct jm_buffer *output)
{
    return output->failed || output->length > MAX_OUTPUT_BYTES;
}

/* Returns whether more may come. */
static bool read_available(int fd, struct jm_buffer *output)
{
    char chunk[4096];
    ssize_t length = 0;
    while (!is_full(output) && (length = read(fd, chunk, sizeof chunk)) > 0)
        jm_buffer_add(output, chunk, (size_t)length);
    return length < 0;
}

/* Returns what went wrong, or NULL. A daemon may keep the pipe open, so this waits for the exit. */
static const char *collect(struct jm_child *child, int fd, int64_t deadline_ns,
                           struct jm_buffer *output)
{
    for (bool more = true; child->pid != 0;) {
        if (jm_monotonic_ns() >= deadline_ns)
            return "did not finish in time";
        if (more)
            poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, EXIT_POLL_MS);
        jm_child_wait(child, more ? 0 : deadline_ns);
        more = more && read_available(fd, output);
        if (is_full(output))
            return "printed more than can be kept";
    }
    if (child->wait_status == JM_STATUS_LOST)
        return "may have failed: its exit status was lost";
    return child->wait_status == 0 ? NULL : "failed";
}

int jm_command_run(const char *const *argv, int64_t timeout_ms, struct jm_buffer *output,
                   struct jm_error *error)
{
    char path[PATH_MAX];
    int ends[2];
    if (!jm_command_find(argv[0], path))
        return jm_fail(error, "%s is not on the PATH", argv[0]);
    if (pipe2(ends, O_CLOEXEC) != 0)
        return jm_fail(error, "cannot run %s: %s", argv[0], strerror(errno));
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    struct jm_child child = {0};
    const struct jm_child_plan plan = {.path = path,
                                       .argv = argv,
                                       .environment = environ,
                                       .streams = {JM_STREAM_NULL, ends[1], JM_STREAM_NULL}};
    int cause = jm_child_start(&child, &plan);
    close(ends[1]);
    int64_t deadline_ns = jm_monotonic_ns() + timeout_ms * JM_NS_PER_MS;
    const char *trouble = collect(&child, ends[0], deadline_ns, output);
    close(ends[0]);
    jm_child_signal(&child, SIGKILL);
    jm_child_wait(&child, jm_monotonic_ns() + WAIT_AFTER_KILL_NS);
    if (cause != 0)
        return jm_fail(error, "cannot run %s: %s", argv[0], strerror(cause));
    return trouble ? jm_fail(error, "%s %s %s", argv[0], argv[1] ? argv[1] : "", trouble) : 0;
}
