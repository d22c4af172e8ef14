/* Apart from task_clock.c, because the library must not link what starts a process. */
#include "host/proc/task_clock.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* A seccomp filter may answer the call with death, so a child that nobody will miss goes first. */
static bool call_is_survivable(void)
{
    if (prctl(PR_GET_SECCOMP) <= 0)
        return true;
    /* With no signal on its exit, it can be waited for even while SIGCHLD is ignored. */
    pid_t child = (pid_t)syscall(SYS_clone, 0, 0, 0, 0, 0);
    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        syscall(SYS_perf_event_open, NULL, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
        _exit(0);
    }
    int status;
    return child > 0 && TEMP_FAILURE_RETRY(waitpid(child, &status, __WALL)) == child && status == 0;
}

int jm_task_clock_open(pid_t pid)
{
    if (!call_is_survivable())
        return -EPERM;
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
