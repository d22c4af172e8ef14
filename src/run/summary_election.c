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

static struct entry_name own_entry(const struct jm_roll *roll, const char *state)
{
    struct entry_name name;
    snprintf(name.text, sizeof name.text, "%s%s", state, roll->header->node);
    return name;
}

static int folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash + 1 - path) : 0;
}

static int open_folder(const struct jm_roll *roll)
{
    return open(roll->folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static void *sign(void *context)
{
    struct jm_roll *roll = context;
    const struct jm_scheduler_job *job = &roll->header->job;
    int length = folder_length(roll->recording);
    jm_text_format(roll->folder + length, sizeof roll->folder - (size_t)length,
                   ".jobmeter-%s.%s.%d", job->id, job->step, job->restart_count);
    memcpy(roll->folder, roll->recording, (size_t)length);
    mkdir(roll->folder, 0700);
    int fd = open_folder(roll);
    roll->has_signed = symlinkat(roll->recording + length, fd, own_entry(roll, RUNNING).text) == 0;
    if (roll->has_signed && roll->is_first_node)
        roll->has_signed = symlinkat(".", fd, TOKEN) == 0 || faccessat(fd, TOKEN, F_OK, 0) == 0;
    jm_close(&fd);
    return NULL;
}

static void sign_once_named(struct jm_companion *companion, int64_t time_ms)
{
    struct jm_roll *roll = JM_CONTAINER_OF(companion, struct jm_roll, companion);
    struct jm_writer_status status;
    if (roll->signing)
        return;
    jm_writer_await(roll->writer, 0, &status);
    if (status.phase == JM_WRITER_OPENING)
        companion->due_ms = time_ms + JM_MAX(time_ms / 2, 5);
    if (status.phase != JM_WRITER_OPEN || !status.file.regular)
        return;
    memcpy(roll->recording, status.file.path, sizeof roll->recording);
    roll->signing = jm_thread_start(&roll->signer, sign, roll) == 0;
}

void jm_roll_open(struct jm_roll *roll, struct jm_monitor *monitor)
{
    roll->start_ns = jm_monotonic_ns();
    roll->companion = (struct jm_companion){.fd = -1, .attend = sign_once_named};
    if (roll->header->node_count > 1)
        jm_monitor_accompany(monitor, &roll->companion);
}

/* Returns how many nodes have ended, or -1 while one runs. */
static int call_roll(const struct jm_roll *roll, DIR *entries, struct jm_buffer *others)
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
        if (strcmp(entry->d_name, own_entry(roll, ENDED).text) == 0)
            continue;
        jm_buffer_add(others, roll->recording, (size_t)folder_length(roll->recording));
        jm_buffer_add(others, name, strlen(name) + 1);
    }
    return ended;
}

static void remove_roll(const struct jm_roll *roll, DIR *entries)
{
    rewinddir(entries);
    for (const struct dirent *entry; (entry = readdir(entries));)
        if (jm_text_starts_with(entry->d_name, ENDED))
            unlinkat(dirfd(entries), entry->d_name, 0);
    rmdir(roll->folder);
}

static bool sign_off(const struct jm_roll *roll, DIR *entries, struct jm_buffer *others)
{
    int fd = dirfd(entries);
    int ended;
    renameat(fd, own_entry(roll, RUNNING).text, fd, own_entry(roll, ENDED).text);
    while ((ended = call_roll(roll, entries, others)) > 0 && ended < roll->header->node_count &&
           jm_monotonic_ns() - roll->start_ns < LATE_NODE_NS)
        nanosleep(&(struct timespec){.tv_nsec = 10 * JM_NS_PER_MS}, NULL);
    bool chosen = ended > 0 && unlinkat(fd, TOKEN, 0) == 0;
    if (chosen || (ended == 1 && others->length == 0))
        remove_roll(roll, entries);
    return chosen;
}

bool jm_roll_close(struct jm_roll *roll, const struct jm_output_file *file,
                   struct jm_buffer *others)
{
    if (roll->signing) {
        pthread_join(roll->signer, NULL);
    } else if (file && file->regular && roll->header->node_count > 1) {
        memcpy(roll->recording, file->path, sizeof roll->recording);
        sign(roll);
    }
    int fd = roll->has_signed ? open_folder(roll) : -1;
    DIR *entries = fd >= 0 ? fdopendir(fd) : NULL;
    if (!entries) {
        jm_close(&fd);
        return roll->is_first_node;
    }
    bool chosen = sign_off(roll, entries, others);
    closedir(entries);
    return chosen;
}
