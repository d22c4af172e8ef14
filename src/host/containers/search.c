#include "host/containers/search.h"

#include <fcntl.h>
#include <string.h>

#include "base/descriptors.h"
#include "base/text.h"

/* A client that started longer before ours has its container by now. Ticks are hundredths. */
static const int64_t RIVAL_TICKS = 1000;

struct look {
    struct jm_container_search *search;
    const struct jm_descendants *descendants;
    const struct jm_procfs *procfs;
    pid_t client;
    int64_t start_ticks;
    char id[JM_CONTAINER_ID_LENGTH + 2]; /* from --cidfile */
    struct jm_container_place *found;
    bool has_several, has_rival;
};

/* Negative, so that one map holds both pids and containers. */
static int64_t container_key(const struct jm_container_place *place)
{
    return -(int64_t)(jm_text_hash(place->cgroup) >> 2) - 1;
}

static ssize_t read_words(const struct jm_procfs *procfs, pid_t pid, char *text, size_t size)
{
    ssize_t length = jm_procfs_read(procfs, pid, "cmdline", text, size);
    for (ssize_t i = 0; i < length - 1; i++)
        text[i] = (char)(text[i] ? text[i] : ' ');
    return length;
}

static bool ends_with(const char *text, const char *end)
{
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

/* `sh -c 'cd x && python y'` may already have become the last command of its script. */
static bool runs_command(const struct look *look, pid_t pid)
{
    const char *word = look->search->command.last_word;
    char text[4096];
    return !word || (read_words(look->procfs, pid, text, sizeof text) > 1 &&
                     (ends_with(text, word) || strstr(word, text)));
}

/* Another client whose container would look the same. */
static bool is_rival(const struct look *look, pid_t pid, const struct jm_proc_stat *stat)
{
    char text[4096];
    const char *word = look->search->command.last_word;
    bool is_other_client = (!strcmp(stat->name, "docker") || !strcmp(stat->name, "nerdctl")) &&
                           pid != look->client && !jm_descendants_include(look->descendants, pid);
    return is_other_client && read_words(look->procfs, pid, text, sizeof text) > 0 &&
           strstr(text, " run ") && (!word || ends_with(text, word));
}

static bool is_the_commands(const struct look *look, pid_t pid,
                            const struct jm_container_place *place)
{
    if (look->search->command.runtime == JM_RUNTIME_DESCENDANT)
        return jm_descendants_include(look->descendants, pid);
    if (look->search->command.id_file)
        return *place->id && jm_text_starts_with(look->id, place->id);
    return !strstr(place->cgroup, "kubepods") && runs_command(look, pid);
}

static bool consider(pid_t pid, void *context)
{
    struct look *look = context;
    struct jm_container_place place;
    struct jm_proc_stat stat;
    if (jm_map_get(&look->search->older, pid) || !jm_procfs_stat(look->procfs, pid, &stat))
        return true;
    bool is_older = stat.start_ticks < look->start_ticks,
         in_container = jm_container_of_process(look->procfs, pid, &place);
    bool is_recent = stat.start_ticks > look->start_ticks - RIVAL_TICKS;
    bool is_client = is_recent && is_rival(look, pid, &stat);
    look->has_rival |= is_client;
    if (is_older && !is_client)
        jm_map_put_number(&look->search->older, pid, 1);
    if (is_older && in_container)
        jm_map_put_number(&look->search->older, container_key(&place), 1);
    if (is_older || !in_container || jm_map_get(&look->search->older, container_key(&place)) ||
        !is_the_commands(look, pid, &place))
        return true;
    look->has_several |= *look->found->cgroup && strcmp(look->found->cgroup, place.cgroup) != 0;
    *look->found = place;
    return true;
}

bool jm_container_search(struct jm_container_search *search,
                         const struct jm_descendants *descendants, pid_t client,
                         int64_t client_start_ticks, struct jm_container_place *place)
{
    struct look look = {.search = search,
                        .descendants = descendants,
                        .procfs = &descendants->table->procfs,
                        .client = client,
                        .start_ticks = client_start_ticks,
                        .found = place};
    struct jm_container_place own;
    *place = (struct jm_container_place){"", ""};
    if (jm_container_of_process(look.procfs, descendants->self, &own))
        jm_map_put_number(&search->older, container_key(&own), 1);
    if (search->command.id_file)
        jm_read_file(AT_FDCWD, search->command.id_file, look.id, sizeof look.id);
    jm_procfs_list(look.procfs, ".", consider, &look);

    bool is_certain = search->command.runtime == JM_RUNTIME_DESCENDANT || search->command.id_file;
    bool is_old = jm_map_get(&search->older, container_key(place));
    search->is_unsure |= *place->cgroup && !is_certain && (look.has_several || look.has_rival);
    search->is_found = *place->cgroup && !is_old && !search->is_unsure;
    return search->is_found;
}

const char *jm_container_absence(const struct jm_container_search *search)
{
    if (search->command.runtime != JM_RUNTIME_DAEMON || search->is_found)
        return NULL;
    if (search->command.cannot_follow)
        return search->command.cannot_follow;
    if (search->is_unsure)
        return "several containers started alike, so none is measured; give docker a --cidfile to "
               "tell which is this one";
    return "the container was not found on this machine, so its work is not measured; it may have "
           "been too brief, or its daemon is elsewhere";
}
