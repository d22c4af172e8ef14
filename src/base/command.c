#include "base/command.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

enum {
    MOST_ARGUMENTS = 32,
    MOST_OUTPUT = 8 << 20,
    LOOK_FOR_EXIT_MS = 10
};

bool jm_command_find(const char *name, char path[PATH_MAX])
{
    for (const char *folder = getenv("PATH"); folder && *folder; folder += *folder == ':') {
        int length = (int)strcspn(folder, ":");
        if (*folder == '/' &&
            snprintf(path, PATH_MAX, "%.*s/%s", length, folder, name) < PATH_MAX &&
            access(path, X_OK) == 0)
            return true;
        folder += length;
    }
    return false;
}

pid_t jm_command_start_masked(const char *const *argv, char *const *environment,
                              const int streams[3], const sigset_t *blocked)
{
    sigset_t signals;
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK |
                                              POSIX_SPAWN_SETSIGDEF);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setsigmask(&attributes, blocked);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
        if (streams[stream] >= 0)
            posix_spawn_file_actions_adddup2(&actions, streams[stream], stream);
        else
            posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
    }
    pid_t pid;
    int cause = posix_spawn(&pid, argv[0], &actions, &attributes, (char *const *)argv, environment);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return cause ? -cause : pid;
}

pid_t jm_command_start(const char *const *argv, char *const *environment, const int streams[3])
{
    sigset_t none;
    sigemptyset(&none);
    return jm_command_start_masked(argv, environment, streams, &none);
}

/* Returns whether more may come. */
static bool read_available(int fd, struct jm_buffer *output)
{
    char chunk[4096];
    ssize_t length;
    while ((length = read(fd, chunk, sizeof chunk)) > 0 && output->length < MOST_OUTPUT)
        jm_buffer_add(output, chunk, (size_t)length);
    return length < 0;
}

/* A daemon that it starts may keep the pipe open, so it is the exit that is awaited. */
static bool collect(pid_t pid, int fd, int64_t deadline_ns, struct jm_buffer *output, int *status)
{
    for (bool more = true; jm_monotonic_ns() < deadline_ns;) {
        poll(&(struct pollfd){.fd = more ? fd : -1, .events = POLLIN}, 1,
             more ? LOOK_FOR_EXIT_MS : 1);
        bool ended = waitpid(pid, status, WNOHANG) != 0;
        more = more && read_available(fd, output);
        if (ended)
            return true;
    }
    return false;
}

int jm_command_run(const char *const *argv, int64_t timeout_ms, struct jm_buffer *output,
                   struct jm_error *error)
{
    char path[PATH_MAX];
    const char *found[MOST_ARGUMENTS + 1] = {path};
    int ends[2];
    if (!jm_command_find(argv[0], path))
        return jm_fail(error, "%s is not on the PATH", argv[0]);
    for (int i = 1; i < MOST_ARGUMENTS && argv[i]; i++)
        found[i] = argv[i];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return jm_fail(error, "cannot run %s: %s", argv[0], strerror(errno));
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    pid_t pid = jm_command_start(found, environ, (int[]){-1, ends[1], -1});
    close(ends[1]);
    int status = 0;
    bool ended = pid > 0 && collect(pid, ends[0], jm_monotonic_ns() + timeout_ms * JM_NS_PER_MS,
                                    output, &status);
    close(ends[0]);
    if (pid < 0)
        return jm_fail(error, "cannot run %s: %s", argv[0], strerror(-pid));
    if (!ended) {
        kill(-pid, SIGKILL);
        waitpid(pid, NULL, 0);
        return jm_fail(error, "%s %s did not finish in time", argv[0], argv[1] ? argv[1] : "");
    }
    return status == 0 ? 0 : jm_fail(error, "%s %s failed", argv[0], argv[1] ? argv[1] : "");
}
