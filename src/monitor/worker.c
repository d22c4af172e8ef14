#include "monitor/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/command.h"
#include "base/descriptors.h"
#include "base/install.h"
#include "host/proc/proc_text.h"

enum {
    LONGEST_REPLY = 4 << 20
};

#define PATIENCE_AT_STOP_NS (40 * JM_NS_PER_MS)

/* In a process group of its own, and deaf to all but SIGTERM, it gets nothing meant for the job. */
static int spawn(struct jm_worker *worker, const char *path, int socket_fd)
{
    const char *argv[JM_MAX_WORKER_ARGUMENTS + 1] = {path};
    memcpy(argv + 1, worker->arguments, sizeof worker->arguments);
    sigset_t blocked;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGTERM);
    worker->pid =
        jm_command_start_masked(argv, environ, (int[]){socket_fd, socket_fd, -1}, &blocked);
    return worker->pid < 0 ? -worker->pid : 0;
}

/* -1 when /proc does not say. */
static int64_t start_ticks_of(pid_t pid)
{
    char text[1024];
    char path[32];
    struct jm_proc_stat stat;
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    jm_read_file(AT_FDCWD, path, text, sizeof text);
    return jm_parse_proc_stat(text, &stat) ? stat.start_ticks : -1;
}

/* The library's host may have reaped the worker, and the pid gone to a child of its own. */
static bool pid_was_reused(const struct jm_worker *worker)
{
    int64_t ticks = start_ticks_of(worker->pid);
    return ticks >= 0 && worker->start_ticks >= 0 && ticks != worker->start_ticks;
}

int jm_worker_start(struct jm_worker *worker, struct jm_error *error)
{
    char path[PATH_MAX];
    int ends[2];
    if (jm_install_path("libexec/jobmeter/gpu-worker", path, error) != 0)
        return -1;
    int cause = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ? 0 : errno;
    if (!cause) {
        cause = spawn(worker, path, ends[1]);
        close(ends[1]);
        worker->fd = ends[0];
    }
    if (cause) {
        jm_close(&worker->fd);
        worker->pid = 0;
        return jm_fail(error, "cannot start the GPU worker: %s", strerror(cause));
    }
    worker->received.length = worker->reply_length = 0;
    worker->asked_ns = worker->took_ns = 0;
    worker->signals_sent = 0;
    worker->start_ticks = start_ticks_of(worker->pid);
    return 0;
}

void jm_worker_ask(struct jm_worker *worker)
{
    if (worker->fd < 0 || worker->asked_ns || worker->reply_length)
        return;
    send(worker->fd, "\n", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
    worker->asked_ns = jm_monotonic_ns();
}

void jm_worker_receive(struct jm_worker *worker)
{
    char chunk[16384];
    struct jm_buffer *received = &worker->received;
    ssize_t length = recv(worker->fd, chunk, sizeof chunk, MSG_DONTWAIT);
    if (length < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    size_t searched = received->length ? received->length - 1 : 0;
    if (length > 0)
        jm_buffer_add(received, chunk, (size_t)length);
    if (length <= 0 || received->length > LONGEST_REPLY || received->failed) {
        jm_worker_dismiss(worker);
        return;
    }
    const char *end = memmem(received->bytes + searched, received->length - searched, "\n\n", 2);
    if (end && !worker->reply_length) {
        worker->reply_length = (size_t)(end + 2 - received->bytes);
        worker->took_ns = jm_monotonic_ns() - worker->asked_ns;
        worker->asked_ns = 0;
    }
}

void jm_worker_dismiss(struct jm_worker *worker)
{
    if (worker->fd >= 0) {
        /* A host program's fork may hold a copy, which a plain close would leave open. */
        shutdown(worker->fd, SHUT_RDWR);
        worker->dismissed_ns = jm_monotonic_ns();
    }
    jm_close(&worker->fd);
}

static int64_t ns_of(struct timeval time)
{
    return time.tv_sec * JM_NS_PER_S + time.tv_usec * JM_NS_PER_US;
}

void jm_worker_see_off(struct jm_worker *worker, int64_t patience_ns)
{
    static const int signals[] = {SIGTERM, SIGKILL};
    struct rusage usage = {0};
    if (worker->pid == 0 || worker->fd >= 0)
        return;
    if (pid_was_reused(worker) || wait4(worker->pid, &worker->wait_status, WNOHANG, &usage) != 0) {
        worker->reaped_cpu_ns += ns_of(usage.ru_utime) + ns_of(usage.ru_stime);
        worker->pid = 0;
    } else if (worker->signals_sent < (int)JM_COUNT_OF(signals) &&
               jm_monotonic_ns() - worker->dismissed_ns >=
                   patience_ns * (worker->signals_sent + 1)) {
        kill(worker->pid, signals[worker->signals_sent++]);
    }
}

void jm_worker_stop(struct jm_worker *worker)
{
    bool busy = worker->fd >= 0 && worker->asked_ns;
    jm_worker_dismiss(worker);
    /* One that is inside the driver will not notice the socket. */
    if (busy)
        worker->dismissed_ns -= PATIENCE_AT_STOP_NS;
    int64_t give_up_ns = jm_monotonic_ns() + 3 * PATIENCE_AT_STOP_NS;
    for (int64_t nap_ns = 100 * JM_NS_PER_US;; nap_ns = JM_MIN(2 * nap_ns, 4 * JM_NS_PER_MS)) {
        jm_worker_see_off(worker, PATIENCE_AT_STOP_NS);
        if (worker->pid == 0 || jm_monotonic_ns() > give_up_ns)
            break;
        nanosleep(&(struct timespec){.tv_nsec = nap_ns}, NULL);
    }
    jm_buffer_free(&worker->received);
    worker->reply_length = 0;
}

int64_t jm_worker_cpu_ns(const struct jm_worker *worker)
{
    clockid_t clock;
    int64_t live_ns =
        worker->pid && clock_getcpuclockid(worker->pid, &clock) == 0 ? jm_clock_ns(clock) : 0;
    return worker->reaped_cpu_ns + JM_MAX(live_ns, 0);
}
