/* Finds the container that a command has started, without changing the command or asking its
 * daemon. */
#ifndef JM_HOST_CONTAINERS_SEARCH_H
#define JM_HOST_CONTAINERS_SEARCH_H

#include "base/map.h"
#include "host/containers/command.h"
#include "host/containers/identity.h"
#include "host/proc/descendants.h"

/* All zeros looks for nothing. */
struct jm_container_search {
    struct jm_container_command command;
    struct jm_map older;      /* the processes and containers that were there before the command */
    bool is_found, is_unsure; /* the latter: several could be the one */
};

/* `client` is the command's process. True when it has just been found. */
bool jm_container_search(struct jm_container_search *search,
                         const struct jm_descendants *descendants, pid_t client,
                         int64_t client_start_ticks, struct jm_container_place *place);

static inline bool jm_container_is_sought(const struct jm_container_search *search)
{
    return search->command.runtime != JM_RUNTIME_NONE && !search->command.cannot_follow &&
           !search->is_found;
}

/* Why the command's work is not among its processes; NULL if it is. */
const char *jm_container_absence(const struct jm_container_search *search);

#endif
