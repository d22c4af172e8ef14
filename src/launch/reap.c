#include "launch/reap.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/descriptors.h"
#include "host/proc/proc_text.h"
#include "host/proc/process.h"

static bool note_other_child(pid_t pid, void *context)
{
    struct jm_launch *launch = context;
    /* One place is kept for the recorder. */
    if (launch->other_child_count < JM_MAX_OTHER_CHILDREN - 1)
        launch->other_children[launch->other_child_count++] = pid;
    return true;
}

void jm_note_inherited_usage(struct jm_launch *launch)
{
    char text[512];
    jm_list_pids_in_file(AT_FDCWD, "/proc/thread-self/children", note_other_child, launch);
    ssize_t length = jm_read_file(AT_FDCWD, "/proc/self/io", text, sizeof text);
    if (length > 0) {
        jm_parse_io(text, launch->parent_io);
        launch->parent_io[JM_TALLY_READ] += length;
    }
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

/*
 * Reaping mixes the job's own usage with its children's, so this reads the zombie first. Returns
 * whether the job is known to have reaped no children.
 */
static bool read_own_usage(const struct jm_parent *parent)
{
    clockid_t clock;
    char text[1024];
    struct jm_proc_stat stat;
    if (clock_getcpuclockid(parent->job, &clock) == 0)
        parent->launch->root_cpu_ns = jm_clock_ns(clock);
    jm_parent_read_proc(parent, parent->job, "stat", text, sizeof text);
    if (!jm_parse_proc_stat(text, &stat))
        return false;
    parent->launch->root_system_ticks = stat.system_ticks;
    return stat.reaped_minor_faults == 0;
}

static void reap(struct jm_parent *parent, pid_t pid)
{
    struct jm_launch *launch = parent->launch;
    int64_t now_ns = jm_monotonic_ns();
    bool was_alone = pid == parent->job && read_own_usage(parent);
    struct rusage usage = {0};
    int status = 0;
    wait4(pid, &status, 0, &usage);
    if (pid == parent->recorder) {
        parent->recorder = 0;
    } else if (!forget_other_child(launch, pid)) {
        launch->reaped_user_us += jm_timeval_us(usage.ru_utime);
        launch->reaped_system_us += jm_timeval_us(usage.ru_stime);
        launch->reaped_major_faults += usage.ru_majflt;
        launch->reaped_peak_rss_kib = JM_MAX(launch->reaped_peak_rss_kib, usage.ru_maxrss);
    }
    if (pid == parent->job) {
        launch->root_peak_rss_kib = was_alone ? usage.ru_maxrss : 0;
        launch->wait_status = status;
        parent->job_end_ns = now_ns;
    }
}

void jm_reap_children(struct jm_parent *parent)
{
    siginfo_t child = {0};
    while (waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0 && child.si_pid != 0) {
        reap(parent, child.si_pid);
        child.si_pid = 0;
    }
}
