#include "top/replay/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/descriptors.h"

enum {
    LONGEST_BURST_MS = 100
};

static int cannot_keep(int cause, struct jm_error *error)
{
    jm_fail(error, "cannot keep a copy to seek in: %s", strerror(cause));
    return jm_hint(error, "Set TMPDIR to a folder with room, or name a file.");
}

int jm_spool_open(struct jm_spool *spool, const char *path, struct jm_error *error)
{
    spool->to = -1;
    spool->from = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                         : open(path, O_RDONLY | O_CLOEXEC);
    if (spool->from < 0)
        return jm_fail(error, "%s", strerror(errno));
    if (isatty(spool->from))
        return jm_fail(error, "this is the terminal, not a recording or a log");
    const char *folder = getenv("TMPDIR");
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%s/jobmeter-XXXXXX", folder && *folder ? folder : P_tmpdir);
    spool->to = mkostemp(name, O_CLOEXEC);
    if (spool->to < 0)
        return cannot_keep(errno, error);
    unlink(name);
    snprintf(spool->path, sizeof spool->path, "/proc/self/fd/%d", spool->to);
    return 0;
}

void jm_spool_close(struct jm_spool *spool)
{
    jm_close(&spool->from);
    jm_close(&spool->to);
}

int jm_spool_copy(struct jm_spool *spool, int for_ms, struct jm_error *error)
{
    int64_t deadline_ns = jm_monotonic_ns() + for_ms * JM_NS_PER_MS;
    while (spool->from >= 0 && jm_monotonic_ns() < deadline_ns + LONGEST_BURST_MS * JM_NS_PER_MS) {
        struct timespec left = jm_timespec_until(deadline_ns);
        if (ppoll(&(struct pollfd){.fd = spool->from, .events = POLLIN}, 1, &left, NULL) <= 0)
            break;
        char bytes[65536];
        ssize_t got = read(spool->from, bytes, sizeof bytes);
        if (got < 0)
            return jm_fail(error, "%s", strerror(errno));
        int result = jm_write_all(spool->to, bytes, (size_t)got);
        if (result < 0)
            return cannot_keep(-result, error);
        if (got == 0)
            jm_close(&spool->from);
    }
    return 0;
}
