#include "base/child.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/descriptors.h"

#define SHORTEST_NAP_NS (100 * JM_NS_PER_US)
#define LONGEST_NAP_NS (4 * JM_NS_PER_MS)

enum {
    START_TIME_FIELD = 22 /* of /proc/PID/stat, in which the name is the second */
};

/* -1 when /proc does not say. */
static int64_t start_ticks_of(pid_t pid)
{
    char text[1024];
    jm_read_proc_file(pid, "stat", text, sizeof text);
    const char *at = strrchr(text, ')');
    for (int field = 2; at && field < START_TIME_FIELD; field++)
        at = strchr(at + 1, ' ');
    return at ? strtoll(at, NULL, 10) : -1;
}

/* The library's host may have reaped the child, and the pid may now belong to one of its own. */
static bool pid_was_reused(const struct jm_child *child)
{
    int64_t ticks = child->start_ticks >= 0 ? start_ticks_of(child->pid) : -1;
    return ticks >= 0 && ticks != child->start_ticks;
}

static void set_signals(posix_spawnattr_t *attributes, enum jm_child_signals choice)
{
    sigset_t signals;
    if (choice == JM_CHILD_LIKE_CALLER)
        return;
    posix_spawnattr_setflags(attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK |
                                             POSIX_SPAWN_SETSIGDEF);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(attributes, &signals);
    if (choice == JM_CHILD_ONLY_SIGTERM)
        sigdelset(&signals, SIGTERM);
    else
        sigemptyset(&signals);
    posix_spawnattr_setsigmask(attributes, &signals);
}

static int spawn(struct jm_child *child, const struct jm_child_plan *plan, int socket_fd)
{
    assert(child->pid == 0);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    set_signals(&attributes, plan->signals);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
        int fd = plan->streams[stream] == JM_STREAM_SOCKET ? socket_fd : plan->streams[stream];
        if (fd == JM_STREAM_NULL)
            posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
        else
            posix_spawn_file_actions_adddup2(&actions, fd, stream);
    }
    pid_t pid;
    int cause = posix_spawn(&pid, plan->path, &actions, &attributes, (char *const *)plan->argv,
                            plan->environment);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    if (cause == 0)
        *child = (struct jm_child){.pid = pid, .start_ticks = start_ticks_of(pid)};
    return cause;
}

int jm_child_start(struct jm_child *child, const struct jm_child_plan *plan)
{
    return spawn(child, plan, JM_STREAM_NULL);
}

int jm_child_connect(struct jm_child *child, const struct jm_child_plan *plan, int *fd)
{
    int ends[2];
    *fd = -1;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return errno;
    int cause = spawn(child, plan, ends[1]);
    close(ends[1]);
    *fd = ends[0];
    if (cause != 0)
        jm_close(fd);
    return cause;
}

static bool try_to_reap(struct jm_child *child, int wait_flags)
{
    struct rusage usage = {0};
    int status = JM_STATUS_LOST; /* a wait that fails leaves it so */
    if (!pid_was_reused(child) &&
        TEMP_FAILURE_RETRY(wait4(child->pid, &status, wait_flags, &usage)) == 0)
        return false;
    int64_t cpu_us = jm_timeval_us(usage.ru_utime) + jm_timeval_us(usage.ru_stime);
    *child = (struct jm_child){.wait_status = status, .cpu_ns = cpu_us * JM_NS_PER_US};
    return true;
}

bool jm_child_wait(struct jm_child *child, int64_t deadline_ns)
{
    int wait_flags = deadline_ns == JM_NO_DEADLINE ? 0 : WNOHANG;
    int64_t nap_ns = SHORTEST_NAP_NS;
    while (child->pid != 0 && !try_to_reap(child, wait_flags)) {
        if (jm_monotonic_ns() >= deadline_ns)
            return false;
        nanosleep(&(struct timespec){.tv_nsec = nap_ns}, NULL);
        nap_ns = JM_MIN(nap_ns + nap_ns / 4, LONGEST_NAP_NS);
    }
    return true;
}

void jm_child_signal(const struct jm_child *child, int signal)
{
    if (child->pid == 0 || pid_was_reused(child))
        return;
    kill(-child->pid, signal);
    if (getpgid(child->pid) != child->pid)
        kill(child->pid, signal);
}

void jm_child_stop(struct jm_child *child, int64_t patience_ns)
{
    jm_child_signal(child, SIGTERM);
    if (jm_child_wait(child, jm_monotonic_ns() + patience_ns))
        return;
    jm_child_signal(child, SIGKILL);
    jm_child_wait(child, jm_monotonic_ns() + 2 * patience_ns);
}
