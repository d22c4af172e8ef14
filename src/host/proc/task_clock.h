/* perf's count of a whole tree's CPU time, which includes children that nobody waits for. */
#ifndef JM_HOST_PROC_TASK_CLOCK_H
#define JM_HOST_PROC_TASK_CLOCK_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Counts `pid` from its next exec, and all that it starts. Returns a descriptor or a negative
 * errno. */
int jm_task_clock_open(pid_t pid);

/* -1 when there is no such count. */
int64_t jm_task_clock_ns(int fd);

/* Two counts of one tree's CPU time, and what is known of their faults. */
struct jm_cpu_counts {
    int64_t task_clock_ns; /* -1 without one */
    int64_t accounts_ns;   /* the sum of the kernel's process accounts */
    bool lost_children;
    double stolen_share; /* the node's */
};

struct jm_cpu_choice {
    int64_t ns;
    bool by_perf;
    int64_t stolen_ns; /* an estimate of how much of `ns` was a hypervisor's */
};

struct jm_cpu_choice jm_choose_cpu_count(struct jm_cpu_counts counts);

/* Whether `ns` is too far below the accounts to differ only by the teardown of processes. */
bool jm_falls_short_of_accounts(int64_t ns, int64_t accounts_ns);

#endif
