#include "host/proc/relatives.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"

enum {
    DEEPEST_ANCESTRY = 64
};

static pid_t parent_of(const struct jm_procfs *procfs, pid_t pid)
{
    struct jm_proc_stat stat;
    return jm_procfs_stat(procfs, pid, &stat) ? stat.parent : 0;
}

bool jm_is_at_or_above(const struct jm_procfs *procfs, pid_t pid, pid_t command)
{
    for (int depth = 0; command > 0 && command != pid && depth < DEEPEST_ANCESTRY; depth++)
        command = parent_of(procfs, command);
    return command == pid;
}

/* The pipe's number, or 0 for anything else. Only the link is read, since a file's disk may hang.
 */
static unsigned long pipe_at(const struct jm_procfs *procfs, pid_t pid, int fd)
{
    char path[48], link[48] = "";
    jm_text_format(path, sizeof path, "%d/fd/%d", pid, fd);
    bool is_pipe = readlinkat(procfs->fd, path, link, sizeof link - 1) > 0 &&
                   jm_text_starts_with(link, "pipe:[");
    return is_pipe ? strtoul(link + strlen("pipe:["), NULL, 10) : 0;
}

/* A launched job's parent has closed its streams, and noted them before. */
static unsigned long pipe_of_command(const struct jm_process_table *table, pid_t command, int fd)
{
    return table->launch ? table->launch->pipes[fd] : pipe_at(&table->procfs, command, fd);
}

bool jm_is_in_pipeline(const struct jm_process_table *table, pid_t pid, pid_t command)
{
    const struct jm_procfs *procfs = &table->procfs;
    unsigned long reads = pipe_at(procfs, pid, STDIN_FILENO);
    unsigned long writes = pipe_at(procfs, pid, STDOUT_FILENO);
    unsigned long input = pipe_of_command(table, command, STDIN_FILENO);
    unsigned long output = pipe_of_command(table, command, STDOUT_FILENO);
    if (writes && writes == input)
        return true;
    if (!reads || reads == input)
        return false;
    /* A later stage has the same shell as the command, and a pipe of its own to read. */
    bool is_later_stage = output &&
                          output != pipe_at(procfs, parent_of(procfs, command), STDOUT_FILENO) &&
                          parent_of(procfs, pid) == parent_of(procfs, command);
    return reads == output || reads == pipe_of_command(table, command, STDERR_FILENO) ||
           is_later_stage;
}
