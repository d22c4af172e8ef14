#include "host/checkup.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "base/text.h"
#include "host/cgroup/figures.h"
#include "host/proc/task_clock.h"
#include "host/proc/yama.h"

static bool is_readable(const char *path)
{
    char text[64];
    return jm_read_file(AT_FDCWD, path, text, sizeof text) >= 0;
}

static struct jm_check check(const char *subject, bool fine, const char *if_fine,
                             const char *if_not, const char *remedy)
{
    struct jm_check result = {.subject = subject, .fine = fine, .remedy = fine ? NULL : remedy};
    JM_TEXT_SET(result.finding, fine ? if_fine : if_not);
    return result;
}

static struct jm_check check_cpu_time(void)
{
    char cause[200];
    int fd = jm_task_clock_open(0);
    jm_text_format(cause, sizeof cause,
                   "perf is forbidden (%s), so children of a process that ignores SIGCHLD are "
                   "missed; all others count",
                   strerror(fd < 0 ? -fd : 0));
    struct jm_check result =
        check("CPU time", fd >= 0, "exact, with children that nobody waits for (perf and wait4)",
              cause, "kernel.perf_event_paranoid=2 or lower");
    jm_close(&fd);
    return result;
}

static struct jm_check check_cgroup(void)
{
    char membership[8192];
    struct jm_cgroup cgroup = {0};
    struct jm_cgroup_figures figures = {0};
    struct jm_sample sample = {0};
    jm_read_file(AT_FDCWD, "/proc/self/cgroup", membership, sizeof membership);
    jm_cgroup_add_membership(&cgroup, JM_CGROUP_MOUNT, membership);
    jm_cgroup_sample(&cgroup, &figures, &sample);
    jm_cgroup_close(&cgroup);
    return check(
        "cgroup", jm_present(sample.values[JM_JOB_CGROUP_MEMORY]),
        "limits can be read; page cache and OOM kills too, for a job with a cgroup of its own",
        "no memory controller here, so no memory limit, page cache or OOM kills", NULL);
}

static struct jm_check check_stacks(void)
{
    enum jm_ptrace_scope scope = jm_ptrace_scope();
    bool is_root = geteuid() == 0;
    if (scope == JM_PTRACE_ANCESTORS && !is_root)
        return check("Stacks", false, "",
                     "'run' can read those of its own command. 'record', 'top' and tasks below a "
                     "launcher such as srun get none, as kernel.yama.ptrace_scope is 1",
                     "kernel.yama.ptrace_scope=0, or 'jobmeter run' after the launcher");
    return check("Stacks", scope == JM_PTRACE_SAME_USER || (is_root && scope != JM_PTRACE_NOBODY),
                 "those of your Python processes can be read",
                 "kernel.yama.ptrace_scope forbids reading them",
                 "kernel.yama.ptrace_scope=1 or 0");
}

void jm_host_checkup(struct jm_check checks[JM_HOST_CHECKS])
{
    *checks++ = check_cpu_time();
    *checks++ = check("Memory", is_readable("/proc/self/smaps_rollup"),
                      "shared pages are counted once (PSS)",
                      "the kernel has no smaps_rollup, so sharing between processes is estimated",
                      "Linux 4.14 or newer");
    *checks++ =
        check("Processes", is_readable("/proc/1/stat"), "all are visible",
              "/proc hides other users' processes, so theirs on a GPU show as unknown", NULL);
    *checks++ = check_cgroup();
    *checks++ = check_stacks();
    *checks = check("Pressure", is_readable("/proc/pressure/cpu"),
                    "waiting for CPU, memory and storage is tracked",
                    "the kernel does not track it", "psi=1 on the kernel's command line");
}
