/*
 * A cgroup: one folder under v2, one for each controller under v1. Each figure is taken from
 * whichever folder has its file, so the two versions and their hybrid need no telling apart.
 */
#ifndef JM_HOST_CGROUP_CGROUP_H
#define JM_HOST_CGROUP_CGROUP_H

#include "host/proc/procfs.h"
#include "model/record.h"

#define JM_CGROUP_MOUNT "/sys/fs/cgroup"

enum {
    JM_MAX_CGROUP_FOLDERS = 8
};

/* Starts as all zeros. */
struct jm_cgroup {
    int folders[JM_MAX_CGROUP_FOLDERS];
    size_t count;
};

/* Adds the folder if it is a cgroup and is not among them yet. `path` may be relative to `at_fd`.
 */
bool jm_cgroup_add_folder(struct jm_cgroup *cgroup, int at_fd, const char *path);

/* Adds the folders that the text of a /proc/PID/cgroup names below `mount`. */
void jm_cgroup_add_membership(struct jm_cgroup *cgroup, const char *mount, const char *membership);

/* By what a user typed: a folder, or a path below the mount. */
int jm_cgroup_open_path(struct jm_cgroup *cgroup, const char *mount, const char *path,
                        struct jm_error *error);

void jm_cgroup_drop_folder(struct jm_cgroup *cgroup, size_t index);
void jm_cgroup_close(struct jm_cgroup *cgroup);

/* The processes in a folder and those below it. False if it is gone or the visitor ended it. */
bool jm_cgroup_list(int folder_fd, jm_pid_visitor *visit, void *context);

/* Lowers the limits to those of the cgroup and its ancestors. */
void jm_cgroup_limit(const struct jm_cgroup *cgroup, struct jm_limits *limits);

#endif
