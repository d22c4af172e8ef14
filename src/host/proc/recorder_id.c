#include "host/proc/recorder_id.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/descriptors.h"
#include "base/text.h"
#include "host/proc/proc_text.h"
#include "host/proc/procfs.h"

enum {
    SILENCE_MS = 10 * 60 * 1000, /* well above NFS's caching and the differences between clocks */
    SILENT_STEPS = 10
};

static void name_pid_space(char *text, size_t size)
{
    char boot[40];
    struct stat space = {0};
    jm_read_file(AT_FDCWD, "/proc/sys/kernel/random/boot_id", boot, sizeof boot);
    stat("/proc/self/ns/pid", &space);
    jm_text_format(text, size, "%.8s/%lu/", boot, (unsigned long)space.st_ino);
}

void jm_recorder_id(char *id, size_t size)
{
    char space[48];
    name_pid_space(space, sizeof space);
    jm_text_format(id, size, "%s%d", space, getpid());
}

/* An orphan stays a zombie where init does not reap, as in many containers. */
static bool has_ended(pid_t pid)
{
    char path[32], text[256];
    jm_text_format(path, sizeof path, "/proc/%d/stat", pid);
    jm_read_file(AT_FDCWD, path, text, sizeof text);
    return strstr(text, ") Z ") || (kill(pid, 0) != 0 && errno == ESRCH);
}

bool jm_recorder_is_gone(const struct jm_header *header, int64_t last_tick_ms, int64_t step_ms)
{
    if (!*header->recorder)
        return false;
    char space[48];
    name_pid_space(space, sizeof space);
    if (jm_text_starts_with(header->recorder, space)) {
        pid_t pid = (pid_t)strtol(header->recorder + strlen(space), NULL, 10);
        return pid > 0 && has_ended(pid);
    }
    int64_t silence_ms = jm_unix_ms() - header->start_unix_ms - last_tick_ms;
    return silence_ms > SILENCE_MS + SILENT_STEPS * JM_MAX(step_ms, header->interval_ms);
}
