#include "host/cgroup/oom_watch.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "host/proc/proc_text.h"

void jm_oom_watch_open(struct jm_oom_watch *watch, const struct jm_cgroup *cgroup)
{
    jm_oom_watch_close(watch);
    *watch = (struct jm_oom_watch){.fd = -1};
    for (size_t i = 0; i < cgroup->count && watch->fd < 0; i++)
        watch->fd = openat(cgroup->folders[i], "memory.events", O_RDONLY | O_CLOEXEC);
    jm_oom_watch_read(watch);
    watch->at_start = watch->kills;
    watch->kills = 0;
}

void jm_oom_watch_read(struct jm_oom_watch *watch)
{
    char text[512] = "";
    int64_t kills =
        pread(watch->fd, text, sizeof text - 1, 0) > 0 ? jm_number_after(text, "oom_kill ") : -1;
    if (kills >= 0)
        watch->kills = kills - watch->at_start;
    else
        jm_oom_watch_close(watch); /* once the cgroup is gone, poll would return at once for ever */
}

void jm_oom_watch_close(struct jm_oom_watch *watch)
{
    jm_close(&watch->fd);
}
