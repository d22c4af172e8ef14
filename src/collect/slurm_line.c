#include "collect/slurm_line.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/descriptors.h"

enum {
    LONGEST_LINE = 65536,
    NAPS_PER_SIGNAL = 250
};

/* In a process group of its own, so that a Ctrl-C meant for the job does not reach it. */
static int spawn(pid_t *pid, char *const *argv, char *const *environment, int fd)
{
    sigset_t signals;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    posix_spawn_file_actions_init(&actions);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        posix_spawn_file_actions_adddup2(&actions, fd, stream);
    int result = posix_spawnp(pid, argv[0], &actions, &attributes, argv, environment);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return result;
}

int jm_slurm_line_open(struct jm_slurm_line *line, char *const *argv, char *const *environment)
{
    int ends[2];
    *line = (struct jm_slurm_line){.fd = -1};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return errno;
    int cause = spawn(&line->pid, argv, environment, ends[1]);
    close(ends[1]);
    line->fd = ends[0];
    if (cause) {
        jm_close(&line->fd);
        line->pid = 0;
    }
    return cause;
}

static bool receive(struct jm_slurm_line *line)
{
    char chunk[4096];
    if (line->fd < 0 || poll(&(struct pollfd){.fd = line->fd, .events = POLLIN}, 1, 0) <= 0)
        return false;
    ssize_t length = read(line->fd, chunk, sizeof chunk);
    if (length > 0 && line->received.length < LONGEST_LINE)
        jm_buffer_add(&line->received, chunk, (size_t)length);
    else
        jm_close(&line->fd);
    return length > 0;
}

char *jm_slurm_line_next(struct jm_slurm_line *line)
{
    struct jm_buffer *received = &line->received;
    if (line->taken)
        jm_buffer_drop(received, line->taken);
    line->taken = 0;
    do {
        char *end = received->length ? memchr(received->bytes, '\n', received->length) : NULL;
        if (end) {
            *end = '\0';
            line->taken = (size_t)(end + 1 - received->bytes);
            return received->bytes;
        }
    } while (receive(line));
    return NULL;
}

static bool has_exited(pid_t pid)
{
    for (int nap = 0; nap < NAPS_PER_SIGNAL; nap++) {
        if (waitpid(pid, NULL, WNOHANG) != 0)
            return true;
        nanosleep(&(struct timespec){.tv_nsec = JM_NS_PER_MS}, NULL);
    }
    return false;
}

void jm_slurm_line_close(struct jm_slurm_line *line)
{
    static const int signals[] = {SIGTERM, SIGKILL};
    jm_close(&line->fd);
    for (size_t i = 0; line->pid && i < JM_COUNT_OF(signals); i++) {
        kill(-line->pid, signals[i]);
        if (has_exited(line->pid))
            break;
    }
    line->pid = 0;
    line->taken = 0;
    jm_buffer_free(&line->received);
}
