#include "host/proc/task_clock.h"

#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"

int64_t jm_task_clock_ns(int fd)
{
    int64_t ns;
    return fd >= 0 && read(fd, &ns, sizeof ns) == sizeof ns ? ns : -1;
}

bool jm_falls_short_of_accounts(int64_t ns, int64_t accounts_ns)
{
    return ns < accounts_ns - accounts_ns / 25;
}

/*
 * Each count errs upwards in its own way: perf's by time that a hypervisor stole, the accounts by
 * the teardown of each process. So where they about agree, the lower is taken. Where they do not,
 * the lower has missed something: perf stops at a setuid program, and the accounts lack children
 * that nobody waited for.
 */
struct jm_cpu_choice jm_choose_cpu_count(struct jm_cpu_counts counts)
{
    struct jm_cpu_choice accounts = {.ns = counts.accounts_ns};
    struct jm_cpu_choice perf = {.ns = counts.task_clock_ns, .by_perf = true};
    if (perf.ns <= 0 || jm_falls_short_of_accounts(perf.ns, accounts.ns))
        return accounts;
    if (perf.ns <= accounts.ns)
        return perf;
    /* It is not taken off: the node's share can be several times a job's own. */
    perf.stolen_ns =
        JM_MIN((int64_t)((double)perf.ns * counts.stolen_share), perf.ns - accounts.ns);
    int64_t agreement_ns = accounts.ns + accounts.ns / 8 + 20 * JM_NS_PER_MS;
    return counts.lost_children || perf.ns - perf.stolen_ns > agreement_ns ? perf : accounts;
}
