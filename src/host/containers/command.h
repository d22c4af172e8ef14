/* What the command line of a container runtime says about where its work will run. */
#ifndef JM_HOST_CONTAINERS_COMMAND_H
#define JM_HOST_CONTAINERS_COMMAND_H

#include <stdbool.h>

enum jm_runtime {
    JM_RUNTIME_NONE,
    JM_RUNTIME_DAEMON,    /* as Docker: the work does not descend from the command */
    JM_RUNTIME_DESCENDANT /* as Podman and Apptainer: it does, perhaps in a cgroup of its own */
};

struct jm_container_command {
    enum jm_runtime runtime;
    const char *cannot_follow; /* why, where that is plain from the start */
    const char *id_file;
    const char *last_word; /* of the command inside; NULL if the image's own is run */
};

/* `words` ends with NULL, and the result points into it. */
struct jm_container_command jm_container_command_of(char *const *words);

#endif
