#include "launch/parent.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/descriptors.h"
#include "host/proc/proc_text.h"
#include "launch/foreground.h"

#define ANSWER_NS (250 * JM_NS_PER_MS)
/* After the job's end, how long the recorder may be silent, and how long stderr may be full. */
#define LAST_WORD_NS (2 * JM_NS_PER_S)

enum {
    MOST_UNSAID = 1 << 20,
    SOONEST_LOOK_MS = 20,
    LATEST_LOOK_MS = 1000
};

void jm_raise_plainly(int signal)
{
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, signal);
    sigaction(signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    kill(getpid(), signal);
    sigprocmask(SIG_UNBLOCK, &one, NULL);
    sigprocmask(SIG_BLOCK, &one, NULL);
}

void jm_parent_say(struct jm_parent *parent, const char *text)
{
    if (parent->unsaid.length < MOST_UNSAID)
        jm_buffer_add_text(&parent->unsaid, text);
}

/* Only when stderr is ready, and no more than a pipe then takes without blocking. */
static void say_some(struct jm_parent *parent)
{
    ssize_t written =
        write(STDERR_FILENO, parent->unsaid.bytes, JM_MIN(parent->unsaid.length, PIPE_BUF));
    jm_buffer_drop(&parent->unsaid, written > 0 ? (size_t)written : parent->unsaid.length);
    if (written > 0)
        parent->launch->parent_written += written;
}

/* Returns the kind of message taken, or -1. */
static int hear_recorder(struct jm_parent *parent)
{
    struct jm_link_message message;
    int result = jm_link_receive(parent->link_fd, &message);
    if (result == 0) {
        jm_close(&parent->link_fd);
        if (!parent->recorder_done)
            jm_parent_say(parent, "jobmeter: the recorder died; the job is not affected, and what "
                                  "was recorded can be read\n");
    }
    if (result <= 0)
        return -1;
    if (message.kind == JM_LINK_TEXT)
        jm_parent_say(parent, message.text);
    parent->recorder_done |= message.kind == JM_LINK_DONE;
    return (int)message.kind;
}

/* What is read here is not to count as the job's I/O. */
static void read_proc(const struct jm_parent *parent, pid_t pid, const char *name, char *text,
                      size_t size)
{
    char path[48];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    ssize_t length = jm_read_file(AT_FDCWD, path, text, size);
    parent->launch->parent_read += JM_MAX(length, 0);
}

static uint64_t bit_of(int signal)
{
    return UINT64_C(1) << (signal - 1);
}

static uint64_t waiting_at_recorder(const struct jm_parent *parent)
{
    char text[16384];
    read_proc(parent, parent->recorder, "status", text, sizeof text);
    const char *mask = jm_line_after(text, "ShdPnd:");
    return mask ? strtoull(mask, NULL, 16) : 0;
}

/*
 * A signal to the whole process group has reached the job already, and the recorder as well. A
 * recorder that is starved or stopped cannot say so, but /proc shows the signal waiting for it.
 * That tells only once, until it has caught up.
 */
static bool recorder_heard_too(struct jm_parent *parent, const siginfo_t *info)
{
    int64_t deadline_ns = jm_monotonic_ns() + ANSWER_NS;
    /* Answers that came too late for earlier questions are not this one's. */
    while (parent->link_fd >= 0 && hear_recorder(parent) >= 0)
        continue;
    if (parent->link_fd < 0)
        return false;
    uint64_t waiting = waiting_at_recorder(parent);
    parent->left_waiting &= waiting;
    bool newly_waiting = waiting & ~parent->left_waiting & bit_of(info->si_signo);
    jm_link_send(parent->link_fd, &(struct jm_link_message){.kind = JM_LINK_SIGNAL,
                                                            .signal = info->si_signo,
                                                            .sender = info->si_pid});
    while (parent->link_fd >= 0) {
        struct timespec timeout = jm_timespec_until(deadline_ns);
        if (ppoll(&(struct pollfd){.fd = parent->link_fd, .events = POLLIN}, 1, &timeout, NULL) <=
            0)
            break;
        int answer = hear_recorder(parent);
        if (answer == JM_LINK_HEARD_TOO || answer == JM_LINK_NOT_HEARD)
            return answer == JM_LINK_HEARD_TOO;
    }
    parent->left_waiting |= waiting & bit_of(info->si_signo);
    return newly_waiting;
}

static bool is_from_terminal(const siginfo_t *info)
{
    int signal = info->si_signo;
    return info->si_code == SI_KERNEL &&
           (signal == SIGINT || signal == SIGQUIT || signal == SIGTSTP || signal == SIGWINCH ||
            signal == SIGTTIN || signal == SIGTTOU);
}

static void send_like(pid_t pid, const siginfo_t *info)
{
    if (info->si_code == SI_QUEUE)
        sigqueue(pid, info->si_signo, info->si_value);
    else
        kill(pid, info->si_signo);
}

/* Two that come within a moment are one to the kernel too, unless they are of the queued kind. */
static void drop_twin(struct jm_parent *parent, int signal)
{
    sigset_t one;
    siginfo_t twin;
    sigemptyset(&one);
    sigaddset(&one, signal);
    if (signal >= SIGRTMIN || sigtimedwait(&one, &twin, &(struct timespec){0}) <= 0)
        return;
    /* Left with the recorder, its copy would later pass for that of another. */
    if (waiting_at_recorder(parent) & bit_of(signal))
        recorder_heard_too(parent, &twin);
}

static void pass_on(struct jm_parent *parent, const siginfo_t *info)
{
    pid_t sender = info->si_code <= 0 ? info->si_pid : 0;
    /* Our own come from writing to stderr, and the recorder's only wake us. */
    if (sender && (sender == getpid() || sender == parent->recorder))
        return;
    bool to_group = recorder_heard_too(parent, info) || is_from_terminal(info);
    /* timeout(1) signals its child and then the group, and the recorder hears only one of them. */
    if (to_group)
        drop_twin(parent, info->si_signo);
    pid_t group = getpgid(parent->job);
    /* What the job sends to its parent is not for itself. */
    if (sender == parent->job || (to_group && group == getpgrp()))
        return;
    /* Started by a shell itself, a job that makes its own group would have kept the terminal's. */
    bool by_job_control = is_from_terminal(info) || (to_group && info->si_signo == SIGCONT);
    send_like(by_job_control && group == parent->job ? -group : parent->job, info);
}

/* The shell watches this process, so it must stop when the job does. */
static void stop_with_job(struct jm_parent *parent, int signal)
{
    if (signal == SIGSTOP && parent->link_fd < 0)
        return;
    if ((signal == SIGTTIN || signal == SIGTTOU) &&
        jm_foreground_lend(parent->terminal_fd, parent->job))
        return;
    jm_link_send(parent->link_fd, &(struct jm_link_message){.kind = JM_LINK_STOPPING});
    jm_raise_plainly(signal);
    parent->look_ms = 0;
}

static int64_t us_of(struct timeval time)
{
    return time.tv_sec * 1000000 + time.tv_usec;
}

static bool forget_other_child(struct jm_launch *launch, pid_t pid)
{
    for (int i = 0; i < launch->other_child_count; i++) {
        if (launch->other_children[i] == pid) {
            launch->other_children[i] = 0;
            return true;
        }
    }
    return false;
}

/* Once it is reaped, what it used itself can no longer be told from what its children did. */
static bool look_at_dead_job(const struct jm_parent *parent)
{
    clockid_t clock;
    char text[1024];
    struct jm_proc_stat stat;
    if (clock_getcpuclockid(parent->job, &clock) == 0)
        parent->launch->root_cpu_ns = jm_clock_ns(clock);
    read_proc(parent, parent->job, "stat", text, sizeof text);
    if (!jm_parse_proc_stat(text, &stat))
        return false;
    parent->launch->root_system_ticks = stat.system_ticks;
    return stat.reaped_minor_faults == 0;
}

static void reap(struct jm_parent *parent, pid_t pid)
{
    struct jm_launch *launch = parent->launch;
    int64_t now_ns = jm_monotonic_ns();
    bool was_alone = pid == parent->job && look_at_dead_job(parent);
    struct rusage usage = {0};
    int status = 0;
    wait4(pid, &status, 0, &usage);
    if (pid == parent->recorder) {
        parent->recorder = 0;
    } else if (!forget_other_child(launch, pid)) {
        launch->reaped_user_us += us_of(usage.ru_utime);
        launch->reaped_system_us += us_of(usage.ru_stime);
        launch->reaped_major_faults += usage.ru_majflt;
        launch->reaped_peak_rss_kib = JM_MAX(launch->reaped_peak_rss_kib, usage.ru_maxrss);
    }
    if (pid == parent->job) {
        launch->root_peak_rss_kib = was_alone ? usage.ru_maxrss : 0;
        launch->wait_status = status;
        parent->job_end_ns = now_ns;
    }
}

static void see_to_children(struct jm_parent *parent)
{
    for (;;) {
        siginfo_t child = {0};
        if (waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) != 0 || child.si_pid == 0)
            break;
        reap(parent, child.si_pid);
    }
    siginfo_t job = {0};
    if (!parent->job_end_ns && waitid(P_PID, (id_t)parent->job, &job, WSTOPPED | WNOHANG) == 0 &&
        job.si_pid)
        stop_with_job(parent, job.si_status);
}

/* Signals are taken without read(), which would count toward the job's I/O. */
static void take_signals(struct jm_parent *parent)
{
    sigset_t all;
    siginfo_t info;
    sigfillset(&all);
    while (!parent->job_end_ns && sigtimedwait(&all, &info, &(struct timespec){0}) > 0) {
        if (info.si_signo == SIGCHLD)
            see_to_children(parent);
        else
            pass_on(parent, &info);
    }
}

/* Returns whether the recorder or stderr did anything. */
static bool wait_for_news(struct jm_parent *parent, int signal_fd, int timeout_ms)
{
    struct pollfd sources[] = {
        {.fd = parent->link_fd, .events = POLLIN},
        {.fd = parent->unsaid.length ? STDERR_FILENO : -1, .events = POLLOUT},
        {.fd = signal_fd, .events = POLLIN}};
    if (poll(sources, JM_COUNT_OF(sources), timeout_ms) <= 0)
        return false;
    if (sources[0].revents)
        hear_recorder(parent);
    if (sources[1].revents)
        say_some(parent);
    return true;
}

static bool is_expected(const struct jm_parent *parent)
{
    return parent->link_fd >= 0 && !parent->recorder_done;
}

static bool take_interrupt(void)
{
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, SIGINT);
    return sigtimedwait(&one, NULL, &(struct timespec){0}) > 0;
}

/* A capture can take minutes to write out. An early Ctrl-C may still be meant for the job. */
static bool user_gives_up(const struct jm_parent *parent)
{
    return take_interrupt() && jm_monotonic_ns() - parent->job_end_ns > LAST_WORD_NS;
}

static void hear_last_word(struct jm_parent *parent)
{
    const int timeout_ms = LAST_WORD_NS / JM_NS_PER_MS;
    parent->launch->end_ns = parent->job_end_ns;
    jm_link_send(parent->link_fd, &(struct jm_link_message){.kind = JM_LINK_ENDED});
    if (parent->recorder)
        kill(parent->recorder, SIGCONT);
    while ((is_expected(parent) || parent->unsaid.length) &&
           wait_for_news(parent, -1, timeout_ms) && !user_gives_up(parent))
        continue;
    if (is_expected(parent)) {
        jm_parent_say(parent, "jobmeter: the recorder has not finished, so there is no summary\n");
        wait_for_news(parent, -1, 0);
    }
    /* Left unreaped it would stay a zombie under a careless init, but it may hang as it exits. */
    for (int tries = 0; parent->recorder && !is_expected(parent) && tries < 300; tries++) {
        if (waitpid(parent->recorder, NULL, WNOHANG) != 0)
            break;
        nanosleep(&(struct timespec){.tv_nsec = 100 * JM_NS_PER_US}, NULL);
    }
}

/* Nothing tells of a new process group, so on a terminal it is looked for, ever less often. */
static int next_wait_ms(struct jm_parent *parent, int signal_fd)
{
    if (signal_fd < 0)
        return SOONEST_LOOK_MS;
    if (parent->terminal_fd < 0)
        return -1;
    parent->look_ms = JM_MIN(JM_MAX(2 * parent->look_ms, SOONEST_LOOK_MS), LATEST_LOOK_MS);
    return parent->look_ms;
}

void jm_parent_attend(struct jm_parent *parent)
{
    sigset_t all;
    sigfillset(&all);
    int signal_fd = signalfd(-1, &all, SFD_CLOEXEC);
    for (take_signals(parent); !parent->job_end_ns; take_signals(parent))
        if (!wait_for_news(parent, signal_fd, next_wait_ms(parent, signal_fd)))
            jm_foreground_lend(parent->terminal_fd, parent->job);
    jm_foreground_take_back(parent->terminal_fd, parent->job);
    hear_last_word(parent);
    jm_buffer_free(&parent->unsaid);
}
