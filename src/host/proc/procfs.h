/* An open /proc, and reads of a process's files below it. */
#ifndef JM_HOST_PROC_PROCFS_H
#define JM_HOST_PROC_PROCFS_H

#include <stddef.h>
#include <stdio.h>

#include "base/error.h"
#include "host/proc/proc_text.h"

struct jm_procfs {
    int fd;
    int spare_descriptors; /* how many more files may be kept open between ticks */
    int64_t tick_ns, page_kib;
};

int jm_procfs_open(struct jm_procfs *procfs, const char *path, struct jm_error *error);
void jm_procfs_close(struct jm_procfs *procfs);

/* As a stream, or NULL. */
FILE *jm_procfs_stream(const struct jm_procfs *procfs, pid_t pid, const char *name);

/* These return the length of the NUL-terminated text, or a negative errno. */
ssize_t jm_procfs_read(const struct jm_procfs *procfs, pid_t pid, const char *name, char *text,
                       size_t size);

/* Keeps the file open in *kept_fd, which starts as -1, while descriptors are to spare. */
ssize_t jm_procfs_reread(struct jm_procfs *procfs, pid_t pid, const char *name, int *kept_fd,
                         char *text, size_t size);
void jm_procfs_release(struct jm_procfs *procfs, int *kept_fd);

bool jm_procfs_stat(const struct jm_procfs *procfs, pid_t pid, struct jm_proc_stat *stat);

/* Returning false ends the listing. */
typedef bool jm_pid_visitor(pid_t pid, void *context);

/* The numbered entries of a folder: "." for processes, "PID/task" for threads. */
void jm_procfs_list(const struct jm_procfs *procfs, const char *folder, jm_pid_visitor *visit,
                    void *context);

/* The pids in a file of any length. False if it cannot be opened or the visitor ended it. */
bool jm_list_pids_in_file(int folder_fd, const char *path, jm_pid_visitor *visit, void *context);

#endif
