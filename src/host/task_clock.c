#include "host/task_clock.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

int jm_task_clock_open(pid_t pid)
{
    /* Users are allowed no more than exclude_kernel, and this clock counts system time even so. */
    struct perf_event_attr attributes = {.size = sizeof attributes,
                                         .type = PERF_TYPE_SOFTWARE,
                                         .config = PERF_COUNT_SW_TASK_CLOCK,
                                         .disabled = 1,
                                         .enable_on_exec = 1,
                                         .inherit = 1,
                                         .exclude_kernel = 1,
                                         .exclude_hv = 1};
    long fd = syscall(SYS_perf_event_open, &attributes, pid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    return fd < 0 ? -errno : (int)fd;
}

int64_t jm_task_clock_ns(int fd)
{
    int64_t ns;
    return fd >= 0 && read(fd, &ns, sizeof ns) == sizeof ns ? ns : -1;
}

/*
 * Each count errs upwards in its own way: perf's by time that a hypervisor stole, the accounts by
 * the teardown of each process. So where they about agree, the lower is taken. Where they do not,
 * the lower has missed something: perf stops at a setuid program, and the accounts lack children
 * that nobody waited for.
 */
bool jm_task_clock_is_better(int64_t task_clock_ns, int64_t accounts_ns, bool lost_children)
{
    if (task_clock_ns <= accounts_ns)
        return task_clock_ns >= accounts_ns - accounts_ns / 25;
    return lost_children || task_clock_ns > accounts_ns + accounts_ns / 8 + 20 * JM_NS_PER_MS;
}
