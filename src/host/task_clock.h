/* perf's count of a whole tree's CPU time, which includes children that nobody waits for. */
#ifndef JM_HOST_TASK_CLOCK_H
#define JM_HOST_TASK_CLOCK_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Counts `pid` from its next exec, and all that it starts. Returns a descriptor or a negative
 * errno. */
int jm_task_clock_open(pid_t pid);

/* -1 when there is no such count. */
int64_t jm_task_clock_ns(int fd);

/* Whether perf's count is the better one, beside the sum of the kernel's process accounts. */
bool jm_task_clock_is_better(int64_t task_clock_ns, int64_t accounts_ns, bool lost_children);

#endif
