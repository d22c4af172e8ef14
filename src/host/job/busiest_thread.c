#include "host/job/busiest_thread.h"

#include "base/clock.h"

/* schedstat is the main thread's alone. Returns -1 without a reading from the round before. */
static int64_t main_thread_rise_ns(const struct jm_procfs *procfs, struct jm_host_process *process,
                                   int64_t now_ns, int64_t step_ns)
{
    char text[96];
    const char *at = text;
    jm_procfs_read(procfs, process->pid, "schedstat", text, sizeof text);
    int64_t ran_ns = jm_next_number(&at);
    if (ran_ns <= 0)
        return -1;
    int64_t rise_ns = ran_ns - process->main_thread_ns;
    bool follows = process->main_thread_read_ns == now_ns - step_ns;
    process->main_thread_ns = ran_ns;
    process->main_thread_read_ns = now_ns;
    return follows ? rise_ns : -1;
}

struct jm_value jm_busiest_thread(struct jm_process_table *table, int64_t now_ns, int64_t step_ns)
{
    int64_t busiest_ns = 0;
    int64_t unknown_ns = 0; /* the most that a thread that was not read can have used */
    if (step_ns < 50 * JM_NS_PER_MS)
        return (struct jm_value){0};
    JM_FOR_EACH_PROCESS (process, table) {
        if (!jm_live_member(process))
            continue;
        int64_t rise_ns = process->cpu_rise_ns;
        /* Under a twentieth of a core, the whole process stands in for its main thread. */
        if (process->stat.threads > 1 && rise_ns > step_ns / 20)
            rise_ns = main_thread_rise_ns(&table->procfs, process, now_ns, step_ns);
        if (rise_ns < 0)
            unknown_ns = JM_MAX(unknown_ns, JM_MIN(process->cpu_rise_ns, step_ns));
        busiest_ns = JM_MAX(busiest_ns, rise_ns);
    }
    if (unknown_ns > busiest_ns)
        return (struct jm_value){0};
    return jm_value_of(JM_JOB_BUSIEST_THREAD,
                       100 * (double)JM_MIN(busiest_ns, step_ns) / (double)step_ns);
}
