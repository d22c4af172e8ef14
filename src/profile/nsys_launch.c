#include "profile/nsys_launch.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/child.h"
#include "base/clock.h"
#include "base/command.h"
#include "base/descriptors.h"
#include "host/proc/procfs.h"

#define START_TIMEOUT_NS (30 * JM_NS_PER_S)
#define EXIT_TIMEOUT_NS (5 * JM_NS_PER_S)

enum {
    POLL_WHILE_EXITING_MS = 20,
    POLL_WHILE_RUNNING_MS = 250,
    MAX_VARIABLE_BYTES = 8 << 20
};

/* Its stdin is our socket. An empty entry ends the list. */
static const char stand_in[] = "{ cat /proc/$$/environ && printf '\\0'; } >&0 && read -r _";

static void start_nsys(struct jm_child *child, const char *nsys,
                       const struct jm_nsys_session *session, char *const *command, int fd)
{
    char name[96];
    snprintf(name, sizeof name, "--session-new=%s", session->name);
    /* The command's name tells in `ps` and in the report what this session is for. */
    const char *argv[] = {
        nsys,      "launch", name,     "--trace=cuda,nvtx", "--cuda-graph-trace=node",
        "/bin/sh", "-c",     stand_in, command[0],          NULL};
    const struct jm_child_plan plan = {.path = nsys,
                                       .argv = argv,
                                       .environment = environ,
                                       .streams = {fd, JM_STREAM_NULL, JM_STREAM_NULL}};
    jm_child_start(child, &plan);
}

static bool kill_child(pid_t pid, void *context)
{
    (void)context;
    kill(pid, SIGKILL);
    return true;
}

static bool has_children(void)
{
    return waitpid(-1, NULL, WNOHANG) >= 0;
}

/*
 * nsys starts daemons. They stay below this subreaper, so they are not taken for the job's
 * processes, and it kills those that outstay the session.
 */
static _Noreturn void supervise(const char *path, const struct jm_nsys_session *session,
                                char *const *command, int fd)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    signal(SIGCHLD, SIG_IGN); /* so the kernel reaps them */
    setsid();
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    prctl(PR_SET_NAME, "jm-nsys-keeper");
    jm_close_from(0, &fd, 1);
    jm_plug_closed_streams();
    struct jm_child nsys = {0};
    start_nsys(&nsys, path, session, command, fd);
    struct pollfd link = {.fd = fd, .events = POLLRDHUP};
    while (!jm_child_wait(&nsys, 0) && poll(&link, 1, POLL_WHILE_RUNNING_MS) <= 0)
        continue;
    int64_t deadline_ns = jm_monotonic_ns() + EXIT_TIMEOUT_NS;
    while (has_children()) {
        if (jm_monotonic_ns() > deadline_ns)
            jm_list_pids_in_file(AT_FDCWD, "/proc/thread-self/children", kill_child, NULL);
        poll(NULL, 0, POLL_WHILE_EXITING_MS);
    }
    _exit(0);
}

static bool has_final_empty_entry(const struct jm_buffer *variables)
{
    size_t length = variables->length;
    return length >= 2 && !variables->bytes[length - 1] && !variables->bytes[length - 2];
}

static int receive_environment(struct jm_nsys_launch *launch, struct jm_error *error)
{
    struct jm_buffer *variables = &launch->variables;
    int64_t deadline_ns = jm_monotonic_ns() + START_TIMEOUT_NS;
    while (!has_final_empty_entry(variables)) {
        char chunk[4096];
        struct timespec timeout = jm_timespec_until(deadline_ns);
        if (ppoll(&(struct pollfd){.fd = launch->fd, .events = POLLIN}, 1, &timeout, NULL) == 0)
            return jm_fail(error, "nsys launch did not start in time");
        ssize_t length = recv(launch->fd, chunk, sizeof chunk, 0);
        if (length <= 0 || variables->length > MAX_VARIABLE_BYTES)
            return jm_fail(error, "nsys launch failed");
        jm_buffer_add(variables, chunk, (size_t)length);
    }
    for (char *entry = variables->bytes;; entry += strlen(entry) + 1) {
        char **slot = JM_ARRAY_PUSH(&launch->environment);
        if (!slot || variables->failed)
            return jm_fail(error, "out of memory");
        if (!*entry)
            return 0;
        *slot = entry;
    }
}

int jm_nsys_launch(struct jm_nsys_launch *launch, char *const *command, struct jm_error *error)
{
    char path[PATH_MAX];
    int ends[2];
    *launch = (struct jm_nsys_launch){.fd = -1};
    if (!jm_command_find("nsys", path))
        return jm_fail(error, "nsys is not on the PATH");
    snprintf(launch->session.name, sizeof launch->session.name, "jobmeter-%d-%" PRId64, getpid(),
             jm_unix_ms());
    jm_plug_closed_streams();
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return jm_fail(error, "cannot start nsys: %s", strerror(errno));
    if (fork() == 0)
        supervise(path, &launch->session, command, ends[1]);
    close(ends[1]);
    launch->fd = ends[0];
    if (receive_environment(launch, error) == 0)
        return 0;
    jm_close(&launch->fd);
    jm_nsys_launch_free(launch);
    return -1;
}

void jm_nsys_launch_free(struct jm_nsys_launch *launch)
{
    free(launch->environment.items);
    launch->environment.items = NULL;
    jm_buffer_free(&launch->variables);
}

bool jm_nsys_launch_end(const struct jm_nsys_launch *launch, int patience_ms)
{
    shutdown(launch->fd, SHUT_WR);
    return poll(&(struct pollfd){.fd = launch->fd, .events = POLLRDHUP}, 1, patience_ms) != 0;
}
