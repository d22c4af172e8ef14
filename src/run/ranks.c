#include "run/ranks.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "host/proc/task_clock.h"
#include "host/sampler.h"
#include "launch/link.h"
#include "run/rank.h"

enum {
    LATE_RANK_MS = 1200,   /* a brief command may end in one rank before it starts in another */
    SAME_SIGNAL_MS = 1000, /* Slurm sends it to every rank */
};

static bool watch(const struct jm_ranks *ranks, int fd)
{
    return epoll_ctl(ranks->companion.fd, EPOLL_CTL_ADD, fd,
                     &(struct epoll_event){.events = EPOLLIN}) == 0;
}

/* In the table as a stranger, it is not taken for a new member. */
static void leave_out(const struct jm_ranks *ranks, pid_t pid)
{
    struct jm_process_table *table = &jm_monitor_host(ranks->monitor)->table;
    struct jm_proc_stat stat;
    if (pid > 0 && !jm_table_find(table, pid) && jm_procfs_stat(&table->procfs, pid, &stat))
        jm_table_add(table, pid, &stat, false);
}

/* The process at the other end is a child of the command's parent, and no part of the job. */
static void accept_ranks(struct jm_ranks *ranks)
{
    for (int fd; (fd = accept4(ranks->listener_fd, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
        pid_t peer;
        struct jm_joined_rank *rank =
            jm_rank_peer(fd, &peer) && watch(ranks, fd) ? JM_ARRAY_PUSH(&ranks->list) : NULL;
        if (!rank) {
            close(fd);
            continue;
        }
        rank->fd = fd;
        ranks->joined++;
        leave_out(ranks, peer);
    }
}

static void take_start(struct jm_ranks *ranks, struct jm_joined_rank *rank,
                       struct jm_rank_news *news)
{
    struct jm_members *members = &jm_monitor_host(ranks->monitor)->members;
    rank->parent = news->parent;
    for (size_t i = 0; i < JM_COUNT_OF(news->other_children); i++)
        leave_out(ranks, news->other_children[i]);
    jm_slurm_adopt(&members->slurm, members->table, rank->parent);
    jm_descendants_look_again(&members->descendants);
    news->devices[sizeof news->devices - 1] = '\0';
    jm_monitor_add_devices(ranks->monitor, news->devices);
}

static void take_signal(struct jm_ranks *ranks, int signal, int64_t time_ms)
{
    if (signal <= 0 || signal >= NSIG || time_ms < ranks->same_signal_until_ms[signal])
        return;
    ranks->same_signal_until_ms[signal] = time_ms + SAME_SIGNAL_MS;
    jm_record_signal(ranks->monitor, signal, &ranks->signals_recorded);
}

static void count_cpu(struct jm_ranks *ranks, struct jm_host_sampler *host,
                      const struct jm_rank_news *news)
{
    jm_node_read_cpu(&host->node);
    struct jm_cpu_choice choice = jm_choose_cpu_count(
        (struct jm_cpu_counts){.task_clock_ns = news->task_clock_ns,
                               .accounts_ns = news->reaped_cpu_ns,
                               .stolen_share = jm_node_stolen_share(&host->node)});
    ranks->counted++;
    ranks->any_by_perf |= choice.by_perf;
    host->members.slurm.cpu_ns += choice.ns;
    host->members.slurm.stolen_cpu_ns += choice.stolen_ns;
}

/* `news` is NULL for a rank that was killed. Its parent's account is read while it still waits. */
static void take_end(struct jm_ranks *ranks, struct jm_joined_rank *rank,
                     const struct jm_rank_news *news, int64_t time_ms)
{
    struct jm_host_sampler *host = jm_monitor_host(ranks->monitor);
    struct jm_slurm_steps *slurm = &host->members.slurm;
    rank->ended = true;
    epoll_ctl(ranks->companion.fd, EPOLL_CTL_DEL, rank->fd, NULL);
    jm_host_glance(host, time_ms);
    struct jm_host_process *parent = jm_table_find(&host->table, rank->parent);
    if (parent)
        parent->reaper = false;
    if (ranks->wait_status <= 0 && (!news || news->number != 0))
        ranks->wait_status = news ? news->number : JM_NONE;
    if (!news)
        return;
    count_cpu(ranks, host, news);
    slurm->peak_rss_kib = JM_MAX(slurm->peak_rss_kib, news->peak_rss_kib);
}

static void hear_rank(struct jm_ranks *ranks, struct jm_joined_rank *rank, int64_t time_ms)
{
    while (!rank->ended) {
        struct jm_rank_news news;
        ssize_t length = recv(rank->fd, &news, sizeof news, MSG_DONTWAIT);
        if (length < 0 && errno == EAGAIN)
            return;
        if (length != sizeof news)
            take_end(ranks, rank, NULL, time_ms);
        else if (news.kind == JM_RANK_STARTED)
            take_start(ranks, rank, &news);
        else if (news.kind == JM_RANK_SIGNALLED)
            take_signal(ranks, news.number, time_ms);
        else
            take_end(ranks, rank, &news, time_ms);
    }
}

static void let_go(struct jm_ranks *ranks, size_t at)
{
    jm_link_send(ranks->list.items[at].fd, &(struct jm_link_message){.kind = JM_LINK_DONE});
    close(ranks->list.items[at].fd);
    ranks->list.items[at] = ranks->list.items[--ranks->list.count];
}

static void finish(struct jm_ranks *ranks)
{
    struct jm_slurm_steps *slurm = &jm_monitor_host(ranks->monitor)->members.slurm;
    jm_close(&ranks->listener_fd);
    if (ranks->counted == ranks->joined)
        slurm->cpu_source = ranks->any_by_perf ? "perf" : "wait4";
    jm_monitor_end(ranks->monitor, ranks->wait_status);
}

static void attend(struct jm_companion *companion, int64_t time_ms)
{
    struct jm_ranks *ranks = JM_CONTAINER_OF(companion, struct jm_ranks, companion);
    struct epoll_event event;
    if (ranks->listener_fd < 0)
        return;
    if (epoll_wait(companion->fd, &event, 1, 0) > 0) {
        accept_ranks(ranks);
        for (size_t i = 0; i < ranks->list.count; i++)
            hear_rank(ranks, &ranks->list.items[i], time_ms);
        accept_ranks(ranks);
    }
    for (size_t i = ranks->list.count; i-- > 0;)
        if (ranks->list.items[i].ended && ranks->list.count > 1)
            let_go(ranks, i);
    if (ranks->list.count > 0 && !ranks->list.items[0].ended)
        return;
    int expected = jm_monitor_host(ranks->monitor)->members.slurm.allocation.tasks;
    if (ranks->joined >= expected || time_ms >= LATE_RANK_MS)
        finish(ranks);
    else
        companion->due_ms = LATE_RANK_MS;
}

bool jm_ranks_open(struct jm_ranks *ranks, struct jm_monitor *monitor)
{
    ranks->monitor = monitor;
    ranks->companion = (struct jm_companion){.fd = epoll_create1(EPOLL_CLOEXEC), .attend = attend};
    jm_monitor_accompany(monitor, &ranks->companion);
    accept_ranks(ranks);
    return watch(ranks, ranks->listener_fd);
}

void jm_ranks_say(struct jm_ranks *ranks, const char *text)
{
    if (ranks->list.count > 0)
        jm_link_say(ranks->list.items[0].fd, text);
}

void jm_ranks_close(struct jm_ranks *ranks)
{
    for (size_t i = 0; i < ranks->list.count; i++)
        jm_link_send(ranks->list.items[i].fd, &(struct jm_link_message){.kind = JM_LINK_DONE});
    free(ranks->list.items);
    jm_close(&ranks->listener_fd);
    jm_close(&ranks->companion.fd);
}
