#include "run/summary_election.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/descriptors.h"
#include "base/text.h"
#include "base/thread.h"

/* Each entry is a link to a recording's name. Only one node can succeed in removing the token. */
#define RUNNING "running-"
#define ENDED "ended-"
#define TOKEN "token"

/* A brief step may end on one node before it starts on another. */
#define LATE_NODE_NS (1500 * JM_NS_PER_MS)

struct entry_name {
    char text[128];
};

static struct entry_name own_entry(const struct jm_election *election, const char *state)
{
    struct entry_name name;
    snprintf(name.text, sizeof name.text, "%s%s", state, election->header->node);
    return name;
}

static int folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash + 1 - path) : 0;
}

static int open_folder(const struct jm_election *election)
{
    return open(election->folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static void *register_node(void *context)
{
    struct jm_election *election = context;
    const struct jm_scheduler_job *job = &election->header->job;
    int length = folder_length(election->recording);
    jm_text_format(election->folder + length, sizeof election->folder - (size_t)length,
                   ".jobmeter-%s.%s.%d", job->id, job->step, job->restart_count);
    memcpy(election->folder, election->recording, (size_t)length);
    mkdir(election->folder, 0700);
    int fd = open_folder(election);
    election->is_registered =
        symlinkat(election->recording + length, fd, own_entry(election, RUNNING).text) == 0;
    if (election->is_registered && election->is_first_node)
        election->is_registered =
            symlinkat(".", fd, TOKEN) == 0 || faccessat(fd, TOKEN, F_OK, 0) == 0;
    jm_close(&fd);
    return NULL;
}

static void register_once_named(struct jm_poll_hook *hook, int64_t time_ms)
{
    struct jm_election *election = JM_CONTAINER_OF(hook, struct jm_election, hook);
    struct jm_writer_status status;
    if (election->has_thread)
        return;
    jm_writer_await(election->writer, 0, &status);
    if (status.phase == JM_WRITER_OPENING)
        hook->due_ms = time_ms + JM_MAX(time_ms / 2, 5);
    if (status.phase != JM_WRITER_OPEN || !status.file.regular)
        return;
    memcpy(election->recording, status.file.path, sizeof election->recording);
    election->has_thread = jm_thread_start(&election->thread, register_node, election) == 0;
}

void jm_election_open(struct jm_election *election, struct jm_monitor *monitor,
                      struct jm_writer *writer, bool is_first_node)
{
    *election = (struct jm_election){.header = jm_monitor_header(monitor),
                                     .writer = writer,
                                     .is_first_node = is_first_node,
                                     .start_ns = jm_monotonic_ns()};
    election->hook = (struct jm_poll_hook){.fd = -1, .on_wake = register_once_named};
    if (election->header->node_count > 1)
        jm_monitor_add_hook(monitor, &election->hook);
}

/* Returns how many nodes have ended, or -1 while one runs. */
static int count_ended_nodes(const struct jm_election *election, DIR *entries,
                             struct jm_buffer *others)
{
    int ended = 0;
    others->length = 0;
    rewinddir(entries);
    for (const struct dirent *entry; (entry = readdir(entries));) {
        char name[NAME_MAX + 1] = "";
        if (jm_text_starts_with(entry->d_name, RUNNING))
            return -1;
        if (!jm_text_starts_with(entry->d_name, ENDED) ||
            readlinkat(dirfd(entries), entry->d_name, name, sizeof name - 1) < 0)
            continue;
        ended++;
        if (strcmp(entry->d_name, own_entry(election, ENDED).text) == 0)
            continue;
        jm_buffer_add(others, election->recording, (size_t)folder_length(election->recording));
        jm_buffer_add(others, name, strlen(name) + 1);
    }
    return ended;
}

static void remove_folder(const struct jm_election *election, DIR *entries)
{
    rewinddir(entries);
    for (const struct dirent *entry; (entry = readdir(entries));)
        if (jm_text_starts_with(entry->d_name, ENDED))
            unlinkat(dirfd(entries), entry->d_name, 0);
    rmdir(election->folder);
}

static bool mark_ended(const struct jm_election *election, DIR *entries, struct jm_buffer *others)
{
    int fd = dirfd(entries);
    int ended;
    renameat(fd, own_entry(election, RUNNING).text, fd, own_entry(election, ENDED).text);
    while ((ended = count_ended_nodes(election, entries, others)) > 0 &&
           ended < election->header->node_count &&
           jm_monotonic_ns() - election->start_ns < LATE_NODE_NS)
        nanosleep(&(struct timespec){.tv_nsec = 10 * JM_NS_PER_MS}, NULL);
    bool chosen = ended > 0 && unlinkat(fd, TOKEN, 0) == 0;
    if (chosen || (ended == 1 && others->length == 0))
        remove_folder(election, entries);
    return chosen;
}

bool jm_election_close(struct jm_election *election, const struct jm_output_file *file,
                       struct jm_buffer *others)
{
    if (election->has_thread) {
        pthread_join(election->thread, NULL);
    } else if (file && file->regular && election->header->node_count > 1) {
        memcpy(election->recording, file->path, sizeof election->recording);
        register_node(election);
    }
    int fd = election->is_registered ? open_folder(election) : -1;
    DIR *entries = fd >= 0 ? fdopendir(fd) : NULL;
    if (!entries) {
        jm_close(&fd);
        return election->is_first_node;
    }
    bool chosen = mark_ended(election, entries, others);
    closedir(entries);
    return chosen;
}
