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

/* Whether the shell that started both gave the command a pipe to write to. */
static bool may_be_later_stage(const struct jm_process_table *table, pid_t pid, pid_t command)
{
    const struct jm_procfs *procfs = &table->procfs;
    unsigned long output = pipe_of_command(table, command, STDOUT_FILENO);
    pid_t shell = parent_of(procfs, command);
    return output && output != pipe_at(procfs, shell, STDOUT_FILENO) &&
           parent_of(procfs, pid) == shell;
}

static bool has_pipes_of_a_stage(const struct jm_process_table *table, pid_t pid, pid_t command)
{
    unsigned long reads = pipe_at(&table->procfs, pid, STDIN_FILENO);
    unsigned long writes = pipe_at(&table->procfs, pid, STDOUT_FILENO);
    unsigned long input = pipe_of_command(table, command, STDIN_FILENO);
    if (writes && writes == input)
        return true;
    if (!reads || reads == input)
        return false;
    return reads == pipe_of_command(table, command, STDOUT_FILENO) ||
           reads == pipe_of_command(table, command, STDERR_FILENO) ||
           may_be_later_stage(table, pid, command);
}

/* On a busy machine the first tick can come before the shell has given a later stage its pipe. */
static bool is_stage_being_set_up(const struct jm_process_table *table, pid_t pid,
                                  const struct jm_proc_stat *stat, pid_t command)
{
    struct jm_proc_stat first;
    return stat->forked_only && may_be_later_stage(table, pid, command) &&
           jm_procfs_stat(&table->procfs, command, &first) &&
           stat->start_ticks >= first.start_ticks;
}

/* Stages are remembered, since `tee` and its like close their pipes a moment before they exit. */
bool jm_is_in_pipeline(struct jm_process_table *table, pid_t pid, const struct jm_proc_stat *stat,
                       pid_t command)
{
    size_t room = JM_COUNT_OF(table->stages);
    for (size_t i = 0; i < JM_MIN(table->stage_count, room); i++)
        if (table->stages[i].pid == pid && table->stages[i].start_ticks == stat->start_ticks)
            return true;
    if (!has_pipes_of_a_stage(table, pid, command))
        return is_stage_being_set_up(table, pid, stat, command);
    table->stages[table->stage_count++ % room] = (struct jm_pipeline_stage){pid, stat->start_ticks};
    return true;
}
