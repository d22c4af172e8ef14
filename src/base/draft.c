#include "base/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

int jm_draft_open(struct jm_draft *draft, const char *path)
{
    int fd = -1;
    if (snprintf(draft->name, sizeof draft->name, "%s.%d.part", path, getpid()) < PATH_MAX)
        fd = open(draft->name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    else
        errno = ENAMETOOLONG;
    draft->path = fd < 0 ? NULL : path;
    return fd;
}

int jm_draft_finish(const struct jm_draft *draft, bool whole)
{
    if (!draft->path || (whole && rename(draft->name, draft->path) == 0))
        return 0;
    int cause = whole ? errno : 0;
    unlink(draft->name);
    return cause;
}
