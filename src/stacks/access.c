#include "stacks/access.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/descriptors.h"

enum {
    MAX_REFUSALS = 3,
    MAX_GENERATIONS = 64,
    OPENER_PATIENCE_MS = 500
};

void jm_access_init(struct jm_access *access)
{
    *access = (struct jm_access){.scope = jm_ptrace_scope()};
}

void jm_access_add_opener(struct jm_access *access, int socket)
{
    struct ucred maker;
    socklen_t size = sizeof maker;
    struct jm_opener *opener = getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &maker, &size) == 0
                                   ? JM_ARRAY_PUSH(&access->openers)
                                   : NULL;
    if (opener)
        *opener = (struct jm_opener){socket, maker.pid};
    else
        close(socket);
}

static const struct jm_opener *opener_above(const struct jm_access *access,
                                            const struct jm_procfs *procfs, pid_t pid)
{
    struct jm_proc_stat stat;
    for (int up = 0; up < MAX_GENERATIONS && jm_procfs_stat(procfs, pid, &stat); up++) {
        pid = stat.parent;
        for (size_t i = 0; i < access->openers.count; i++)
            if (access->openers.items[i].pid == pid)
                return &access->openers.items[i];
    }
    return NULL;
}

/* An answer to an earlier question, which came too late, is passed over. */
static int ask(const struct jm_opener *opener, pid_t pid, struct jm_error *error)
{
    jm_send_with_descriptor(opener->socket, &pid, sizeof pid, -1);
    struct pollfd answer = {.fd = opener->socket, .events = POLLIN};
    while (poll(&answer, 1, OPENER_PATIENCE_MS) > 0) {
        pid_t answered;
        int fd;
        if (jm_receive_with_descriptor(opener->socket, &answered, sizeof answered, &fd) <= 0)
            break;
        if (answered == pid)
            return fd >= 0 ? fd : jm_fail(error, "the kernel lets nobody read its memory");
        jm_close(&fd);
    }
    return jm_fail(error, "the job's parent did not open its memory in time");
}

static int refuse(const struct jm_access *access, struct jm_error *error)
{
    if (access->scope == JM_PTRACE_ANCESTORS)
        return jm_fail(error, "kernel.yama.ptrace_scope is 1, so only an ancestor may read it: put "
                              "'jobmeter run --' directly before the program, after any launcher "
                              "such as srun");
    return jm_fail(error,
                   "kernel.yama.ptrace_scope is %d, which forbids reading it; an "
                   "administrator can set it to 1",
                   (int)access->scope);
}

int jm_access_open(struct jm_access *access, const struct jm_procfs *procfs, pid_t pid,
                   bool is_likely_python, struct jm_error *error)
{
    const struct jm_opener *opener =
        access->openers.count ? opener_above(access, procfs, pid) : NULL;
    if (opener)
        return ask(opener, pid, error);

    bool is_limited = access->scope != JM_PTRACE_SAME_USER;
    bool may_risk_refusal =
        access->refusals < MAX_REFUSALS && (is_likely_python || access->is_exempt);
    if (is_limited && !may_risk_refusal)
        return refuse(access, error);

    char path[32];
    snprintf(path, sizeof path, "%d/mem", pid);
    int fd = openat(procfs->fd, path, O_RDONLY | O_CLOEXEC);
    access->is_exempt |= fd >= 0;
    if (fd >= 0)
        return fd;
    if (!is_limited || (errno != EACCES && errno != EPERM))
        return jm_fail(error, "its memory cannot be opened: %s", strerror(errno));
    access->refusals++;
    return refuse(access, error);
}
