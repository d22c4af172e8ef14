/* The readers of a cgroup's membership, limits and figures, on a made-up mount with one group. */
#include <string.h>

#include "fuzz.h"
#include "host/cgroup/figures.h"

/* The first stands for a /proc/PID/cgroup. */
static const char *const files[] = {"membership",
                                    "job/cgroup.procs",
                                    "job/cpu.stat",
                                    "job/memory.stat",
                                    "job/memory.current",
                                    "job/memory.events",
                                    "job/cpu.pressure",
                                    "job/memory.max",
                                    "job/cpu.max",
                                    "job/cpuset.cpus.effective",
                                    "job/cpuacct.usage",
                                    "job/cpuacct.stat",
                                    "job/cpu.cfs_quota_us",
                                    "job/cpu.cfs_period_us",
                                    "job/memory.limit_in_bytes",
                                    NULL};

static bool check_pid(pid_t pid, void *context)
{
    (void)context;
    REQUIRE(pid > 0);
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct kernel_folder mount = {.names = files};
    struct jm_cgroup cgroup = {0};
    struct jm_cgroup_figures figures = {0};
    struct jm_limits limits = {0};
    struct jm_sample sample;
    char *membership = text_of(data, size);
    membership[strcspn(membership, "\f")] = '\0';
    fill_kernel_folder(&mount, data, size);
    /* A path with ".." could lead out of the made-up mount. */
    if (!strstr(membership, ".."))
        jm_cgroup_add_membership(&cgroup, mount.path, membership);
    free(membership);
    REQUIRE(cgroup.count <= 1);
    if (cgroup.count)
        REQUIRE(jm_cgroup_list(cgroup.folders[0], check_pid, NULL));
    jm_cgroup_limit(&cgroup, &limits);
    REQUIRE(limits.millicpus >= 0 && limits.memory_bytes >= 0);
    jm_sample_start(&sample, JM_SCOPE_JOB, JM_NONE, JM_NONE);
    jm_cgroup_sample(&cgroup, &figures, &sample);
    check_sample(&sample);
    jm_cgroup_close(&cgroup);
    return 0;
}
