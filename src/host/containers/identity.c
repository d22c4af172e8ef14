#include "host/containers/identity.h"

#include <glob.h>
#include <string.h>

#include "base/descriptors.h"
#include "base/text.h"

enum {
    POD_UID_LENGTH = 36
};

static const char hex[] = "0123456789abcdef";

/* "ID", "docker-ID.scope" or "libpod-ID"; but "libpod-conmon-ID.scope" is the container's monitor.
 */
static bool names_container(const char *name, size_t length, char *id)
{
    bool is_apptainer =
        jm_text_starts_with(name, "apptainer-") || jm_text_starts_with(name, "singularity-");
    *id = '\0';
    if (memmem(name, length, "conmon", strlen("conmon")))
        return false;
    for (size_t at = 0; at + JM_CONTAINER_ID_LENGTH <= length && !*id; at++)
        if ((at == 0 || name[at - 1] == '-') && strspn(name + at, hex) == JM_CONTAINER_ID_LENGTH)
            jm_text_format(id, JM_CONTAINER_ID_LENGTH + 1, "%.*s", JM_CONTAINER_ID_LENGTH,
                           name + at);
    return *id || is_apptainer;
}

bool jm_container_of_process(const struct jm_procfs *procfs, pid_t pid,
                             struct jm_container_place *place)
{
    char text[8192], *rest = text, id[sizeof place->id];
    *place = (struct jm_container_place){"", ""};
    if (jm_procfs_read(procfs, pid, "cgroup", text, sizeof text) <= 0)
        return false;
    /* Containers nest, and the innermost counts. */
    for (char *line; !*place->cgroup && (line = strsep(&rest, "\n"));) {
        const char *path = strchr(line, '/');
        for (const char *slash = path; slash; slash = strchr(slash + 1, '/')) {
            size_t length = strcspn(slash + 1, "/");
            if (!names_container(slash + 1, length, id))
                continue;
            JM_TEXT_SET(place->id, id);
            jm_text_format(place->cgroup, sizeof place->cgroup, "%.*s",
                           (int)(slash + 1 + length - path), path);
        }
    }
    return *place->cgroup;
}

struct search {
    struct jm_procfs procfs;
    const char *id;
    struct jm_container_place *found;
    bool is_ambiguous;
};

static bool consider(pid_t pid, void *context)
{
    struct search *search = context;
    struct jm_container_place place;
    if (jm_container_of_process(&search->procfs, pid, &place) &&
        jm_text_starts_with(place.id, search->id)) {
        search->is_ambiguous |= *search->found->id && strcmp(search->found->id, place.id) != 0;
        *search->found = place;
    }
    return true;
}

int jm_container_find(const char *id, struct jm_container_place *place, struct jm_error *error)
{
    struct search search = {.id = id, .found = place};
    *place = (struct jm_container_place){"", ""};
    if (jm_procfs_open(&search.procfs, "/proc", error) != 0)
        return -1;
    jm_procfs_list(&search.procfs, ".", consider, &search);
    jm_procfs_close(&search.procfs);
    if (search.is_ambiguous)
        return jm_fail(error, "more than one container's id starts with %s", id);
    if (*place->id)
        return 0;
    jm_fail(error, "no container with the id '%s' runs here in a cgroup of its own", id);
    return jm_hint(error, "For a name, give \"$(docker inspect -f '{{.Id}}' NAME)\".");
}

struct jm_pod jm_pod_of_process(pid_t pid)
{
    char text[8192];
    return jm_pod_in(jm_read_proc_file(pid, "cgroup", text, sizeof text) > 0 ? text : "",
                     "/var/log/pods");
}

struct jm_pod jm_pod_in(const char *membership, const char *logs)
{
    struct jm_pod pod = {"", ""};
    char pattern[256];
    const char *at = strstr(membership, "kubepods");
    while (at && (at = strstr(at + 1, "pod")) &&
           strspn(at + strlen("pod"), "0123456789abcdef_-") < POD_UID_LENGTH)
        continue;
    if (!at)
        return pod;
    jm_text_format(pod.name, sizeof pod.name, "%.*s", POD_UID_LENGTH, at + strlen("pod"));
    for (char *mark; (mark = strchr(pod.name, '_'));)
        *mark = '-'; /* systemd's names cannot hold a dash there */

    glob_t found = {0};
    jm_text_format(pattern, sizeof pattern, "%s/*_*_%s", logs, pod.name);
    if (glob(pattern, 0, NULL, &found) == 0) {
        char *rest = basename(found.gl_pathv[0]);
        JM_TEXT_SET(pod.namespace, strsep(&rest, "_"));
        JM_TEXT_SET(pod.name, strsep(&rest, "_"));
    }
    globfree(&found);
    return pod;
}
