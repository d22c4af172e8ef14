/* The readers of Slurm's variables, cgroup paths and process titles, and of its commands' lines. */
#include <string.h>

#include "fuzz.h"
#include "sched/slurm/allocation.h"
#include "sched/slurm/deadline.h"
#include "sched/slurm/processes.h"
#include "sched/slurm/remote.h"

/* A made-up /proc, in which 1 can be a slurmstepd and 2 its task. */
static const char *const files[] = {"2/environ", "2/cgroup", "2/stat", "1/stat", "1/cmdline", NULL};

static void read_processes(const char *proc_path)
{
    struct jm_procfs procfs;
    struct jm_error error;
    struct jm_slurm_processes processes = {.job = "42"};
    REQUIRE(jm_procfs_open(&procfs, proc_path, &error) == 0);
    struct jm_allocation allocation = jm_slurm_allocation_of(&procfs, 2);
    REQUIRE(allocation.nodes >= allocation.holds_node && allocation.cpus >= 0 &&
            allocation.tasks >= 0 && allocation.memory_bytes >= 0);
    REQUIRE(jm_slurm_processes_update(&processes, &procfs) <= 2);
    for (size_t i = 0; i < processes.list.count; i++)
        check_text(processes.list.items[i]->step);
    jm_slurm_processes_close(&processes);
    jm_procfs_close(&procfs);
}

static void read_line(const char *line)
{
    struct jm_limits limits = {0};
    struct jm_srun srun;
    if (jm_slurm_deadline_parse(line, 1000, &limits))
        REQUIRE(limits.deadline_ms > 0 && limits.deadline_ms <= JM_MAX_TIME_MS &&
                limits.time_limit_s >= 0);
    if (jm_srun_parse(line, 1000, &srun))
        REQUIRE(srun.pid >= 0 && srun.port_count <= JM_MAX_SRUN_PORTS);
    REQUIRE(jm_slurm_count_at(line, 3) >= 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct kernel_folder proc = {.names = files};
    fill_kernel_folder(&proc, data, size);
    read_processes(proc.path);
    char *text = text_of(data, size);
    read_line(text);
    free(text);
    return 0;
}
