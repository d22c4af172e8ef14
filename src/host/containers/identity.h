/* Which container or pod a process is in, by its cgroup's name. No runtime is asked. */
#ifndef JM_HOST_CONTAINERS_IDENTITY_H
#define JM_HOST_CONTAINERS_IDENTITY_H

#include "base/error.h"
#include "host/proc/procfs.h"

enum {
    JM_CONTAINER_ID_LENGTH = 64
};

struct jm_container_place {
    char id[JM_CONTAINER_ID_LENGTH + 1]; /* empty for Apptainer, whose containers have none */
    char cgroup[1024];                   /* the container's own, as /proc/PID/cgroup gives a path */
};

bool jm_container_of_process(const struct jm_procfs *procfs, pid_t pid,
                             struct jm_container_place *place);

/* The one running container whose id starts like that. */
int jm_container_find(const char *id, struct jm_container_place *place, struct jm_error *error);

/* Both are empty outside Kubernetes. Where the kubelet's log folders are hidden, the name is the
 * UID. */
struct jm_pod {
    char name[256], namespace[64];
};
struct jm_pod jm_pod_of_process(pid_t pid);
/* By the text of /proc/PID/cgroup, and the folder of those logs. */
struct jm_pod jm_pod_in(const char *membership, const char *logs);

#endif
