#include "sched/slurm/line.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/command.h"
#include "base/descriptors.h"

enum {
    LONGEST_LINE = 65536,
    NAPS_PER_SIGNAL = 250
};

int jm_slurm_line_open(struct jm_slurm_line *line, const char **argv, char *const *environment)
{
    char path[PATH_MAX];
    const char *name = argv[0];
    int ends[2];
    *line = (struct jm_slurm_line){.fd = -1};
    if (!jm_command_find(name, path))
        return ENOENT;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return errno;
    argv[0] = path;
    pid_t pid = jm_command_start(argv, environment, (int[]){ends[1], ends[1], ends[1]});
    argv[0] = name;
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return -pid;
    }
    *line = (struct jm_slurm_line){.pid = pid, .fd = ends[0]};
    return 0;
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
