#include "host/proc/procfs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/descriptors.h"

/* Each kept file also pins a page of kernel memory. */
enum {
    MOST_KEPT_FILES = 8192,
    DESCRIPTORS_FOR_OTHERS = 64
};

int jm_procfs_open(struct jm_procfs *procfs, const char *path, struct jm_error *error)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    /* Half at most: inside the library, the descriptors are the host program's. */
    int allowed = (int)JM_MIN(limit.rlim_cur / 2, MOST_KEPT_FILES);
    *procfs = (struct jm_procfs){
        .fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC),
        .spare_descriptors = allowed - DESCRIPTORS_FOR_OTHERS,
        .tick_ns = JM_NS_PER_S / sysconf(_SC_CLK_TCK),
        .page_kib = sysconf(_SC_PAGESIZE) / 1024,
    };
    return procfs->fd < 0 ? jm_fail(error, "cannot open %s: %s", path, strerror(errno)) : 0;
}

void jm_procfs_close(struct jm_procfs *procfs)
{
    jm_close(&procfs->fd);
}

/* Returns a descriptor, or a negative errno. */
static int open_file(const struct jm_procfs *procfs, pid_t pid, const char *name)
{
    char path[96];
    snprintf(path, sizeof path, "%d/%s", pid, name);
    int fd = openat(procfs->fd, path, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? -errno : fd;
}

FILE *jm_procfs_stream(const struct jm_procfs *procfs, pid_t pid, const char *name)
{
    int fd = open_file(procfs, pid, name);
    FILE *stream = fd >= 0 ? fdopen(fd, "r") : NULL;
    if (fd >= 0 && !stream)
        close(fd);
    return stream;
}

ssize_t jm_procfs_read(const struct jm_procfs *procfs, pid_t pid, const char *name, char *text,
                       size_t size)
{
    char path[96];
    snprintf(path, sizeof path, "%d/%s", pid, name);
    return jm_read_file(procfs->fd, path, text, size);
}

ssize_t jm_procfs_reread(struct jm_procfs *procfs, pid_t pid, const char *name, int *kept_fd,
                         char *text, size_t size)
{
    if (*kept_fd < 0 && procfs->spare_descriptors > 0) {
        *kept_fd = open_file(procfs, pid, name);
        procfs->spare_descriptors -= *kept_fd >= 0;
    }
    return *kept_fd >= 0 ? jm_read_start(*kept_fd, text, size)
                         : jm_procfs_read(procfs, pid, name, text, size);
}

void jm_procfs_release(struct jm_procfs *procfs, int *kept_fd)
{
    procfs->spare_descriptors += *kept_fd >= 0;
    jm_close(kept_fd);
}

bool jm_procfs_stat(const struct jm_procfs *procfs, pid_t pid, struct jm_proc_stat *stat)
{
    char text[1024];
    return jm_procfs_read(procfs, pid, "stat", text, sizeof text) > 0 &&
           jm_parse_proc_stat(text, stat);
}

void jm_procfs_list(const struct jm_procfs *procfs, const char *folder, jm_pid_visitor *visit,
                    void *context)
{
    int fd = openat(procfs->fd, folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *entries = fd >= 0 ? fdopendir(fd) : NULL;
    if (!entries) {
        jm_close(&fd);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(entries));) {
        const char *name = entry->d_name;
        int64_t pid = jm_next_number(&name);
        if (pid > 0 && pid <= INT_MAX && !visit((pid_t)pid, context))
            break;
    }
    closedir(entries);
}

bool jm_list_pids_in_file(int folder_fd, const char *path, jm_pid_visitor *visit, void *context)
{
    int fd = openat(folder_fd, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    char chunk[4096];
    int64_t pid = 0; /* it may straddle two chunks */
    bool more = true;
    for (ssize_t length; more && (length = read(fd, chunk, sizeof chunk)) > 0;) {
        for (ssize_t i = 0; more && i < length; i++) {
            bool digit = chunk[i] >= '0' && chunk[i] <= '9';
            if (!digit && pid > 0)
                more = visit((pid_t)pid, context);
            pid = digit ? JM_MIN(pid * 10 + (chunk[i] - '0'), INT_MAX) : 0;
        }
    }
    close(fd);
    return more && (pid == 0 || visit((pid_t)pid, context));
}
