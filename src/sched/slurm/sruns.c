#include "sched/slurm/sruns.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"

enum {
    PORTS_SETTLE_MS = 2000,
    TCP_LISTEN_STATE = 0x0A,
    INODE_COLUMN = 9
};

/* The first ones: those that come later are the connections of the step's nodes. */
struct sockets {
    const struct jm_procfs *procfs;
    pid_t pid;
    int64_t inodes[JM_MAX_SRUN_PORTS];
    size_t count;
    uint64_t digest;
};

static bool note_socket(pid_t fd, void *context)
{
    struct sockets *sockets = context;
    char path[64];
    char target[64] = "";
    snprintf(path, sizeof path, "%d/fd/%d", sockets->pid, fd);
    if (readlinkat(sockets->procfs->fd, path, target, sizeof target - 1) < 0 ||
        !jm_text_starts_with(target, "socket:["))
        return true;
    const char *inode = target + strlen("socket:[");
    sockets->inodes[sockets->count] = jm_next_number(&inode);
    sockets->digest = sockets->digest * 31 + (uint64_t)sockets->inodes[sockets->count++];
    return sockets->count < JM_MAX_SRUN_PORTS;
}

/*
 * Reads a line such as "0: 00000000:93B7 00000000:0000 0A ...". Listening sockets come first, so it
 * returns false at the first that is not one.
 */
static bool take_port(struct jm_srun *srun, const struct sockets *sockets, char *line)
{
    const char *columns[INODE_COLUMN + 1];
    char *rest;
    for (size_t i = 0; i < JM_COUNT_OF(columns); i++, line = NULL)
        if (!(columns[i] = strtok_r(line, " ", &rest)))
            return false;
    const char *port = strchr(columns[1], ':');
    if (!port)
        return true;
    if (strtol(columns[3], NULL, 16) != TCP_LISTEN_STATE)
        return false;
    int64_t inode = jm_next_number(&columns[INODE_COLUMN]);
    for (size_t i = 0; i < sockets->count; i++)
        if (sockets->inodes[i] == inode && srun->port_count < JM_MAX_SRUN_PORTS)
            srun->ports[srun->port_count++] = (int)strtol(port + 1, NULL, 16);
    return true;
}

static void take_ports(struct jm_srun *srun, const struct sockets *sockets, const char *file)
{
    char line[256];
    FILE *stream = jm_procfs_stream(sockets->procfs, srun->pid, file);
    if (!stream)
        return;
    while (fgets(line, sizeof line, stream) && take_port(srun, sockets, line))
        continue;
    fclose(stream);
}

/* A socket exists a moment before it listens, so one look after a change does not settle it. */
static void look_at_ports(struct jm_srun *srun, const struct jm_procfs *procfs, int64_t time_ms)
{
    struct sockets sockets = {.procfs = procfs, .pid = srun->pid};
    char folder[32];
    snprintf(folder, sizeof folder, "%d/fd", srun->pid);
    jm_procfs_list(procfs, folder, note_socket, &sockets);
    if (sockets.digest == srun->sockets)
        return;
    struct jm_srun now = {.pid = srun->pid};
    take_ports(&now, &sockets, "net/tcp");
    if (now.port_count == 0)
        take_ports(&now, &sockets, "net/tcp6");
    if (now.port_count <= srun->port_count) {
        srun->sockets = sockets.digest;
        return;
    }
    memcpy(srun->ports, now.ports, sizeof srun->ports);
    srun->port_count = now.port_count;
    srun->changed_ms = time_ms;
    srun->news = true;
}

/* Each srun forks a watchdog of the same name. */
bool jm_is_srun(const struct jm_host_process *process)
{
    return jm_live_member(process) && !process->stat.forked_only &&
           strcmp(process->stat.name, "srun") == 0;
}

static struct jm_srun *find_or_add(struct jm_sruns *sruns, pid_t pid, bool elsewhere)
{
    for (size_t i = 0; i < sruns->list.count; i++) {
        struct jm_srun *srun = &sruns->list.items[i];
        if (srun->pid == pid && srun->elsewhere == elsewhere && !srun->ended)
            return srun;
    }
    return JM_ARRAY_PUSH(&sruns->list);
}

static void add_new_ones(struct jm_sruns *sruns, const struct jm_process_table *table,
                         int64_t time_ms)
{
    JM_FOR_EACH_PROCESS (process, table) {
        struct jm_srun *srun = jm_is_srun(process) ? find_or_add(sruns, process->pid, false) : NULL;
        if (srun && !srun->pid)
            *srun = (struct jm_srun){.pid = process->pid,
                                     .start_ms = jm_table_start_ms(table, &process->stat),
                                     .changed_ms = time_ms};
    }
}

static void update_one(struct jm_srun *srun, const struct jm_process_table *table, int64_t time_ms)
{
    const struct jm_host_process *process = jm_table_find(table, srun->pid);
    if (!process || !jm_is_srun(process)) {
        srun->ended = srun->news = true;
        srun->changed_ms = time_ms;
    } else if (!jm_srun_has_launched(srun) || time_ms - srun->changed_ms < PORTS_SETTLE_MS) {
        look_at_ports(srun, &table->procfs, time_ms);
    }
}

void jm_sruns_update(struct jm_sruns *sruns, const struct jm_process_table *table, int64_t time_ms)
{
    size_t kept = 0;
    add_new_ones(sruns, table, time_ms);
    for (size_t i = 0; i < sruns->list.count; i++) {
        struct jm_srun *srun = &sruns->list.items[i];
        if (!srun->elsewhere && !srun->ended)
            update_one(srun, table, time_ms);
        sruns->changed_ms = JM_MAX(sruns->changed_ms, srun->changed_ms);
        if (!srun->ended || (srun->news && sruns->passed_on))
            sruns->list.items[kept++] = *srun;
    }
    sruns->list.count = kept;
}

void jm_sruns_tell(struct jm_sruns *sruns, const struct jm_srun *srun, int64_t time_ms)
{
    struct jm_srun *known = find_or_add(sruns, srun->pid, true);
    if (!known)
        return;
    bool found = known->found;
    *known = *srun;
    known->elsewhere = true;
    known->found = found;
    known->changed_ms = sruns->changed_ms = time_ms;
}
