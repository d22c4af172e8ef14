/* Slurm's variables, times and cgroup trees. */
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/folders.h"
#include "host/cgroup/figures.h"
#include "monitor/job_gpus.h"
#include "sched/slurm/allocation.h"
#include "sched/slurm/cgroup.h"
#include "sched/slurm/deadline.h"
#include "sched/slurm/remote.h"
#include "unit.h"

#define MIB (INT64_C(1) << 20)

static int make_mount(void **state)
{
    *state = strdup("/tmp/jobmeter-cgroup-XXXXXX");
    return *state && mkdtemp(*state) ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *where)
{
    (void)status, (void)kind, (void)where;
    return remove(path);
}

static void remove_tree(const char *mount, const char *folder)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", mount, folder);
    assert_int_equal(nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
}

static int remove_mount(void **state)
{
    remove_tree(*state, "");
    free(*state);
    return 0;
}

static void put(const char *mount, const char *folder, const char *name, const char *text)
{
    char path[PATH_MAX];
    struct jm_error error;
    snprintf(path, sizeof path, "%s/%s/%s", mount, folder, name);
    assert_int_equal(jm_make_parents(path, &error), 0);
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
    if (strcmp(name, "cgroup.procs") != 0)
        put(mount, folder, "cgroup.procs", "");
}

static struct jm_sample figures_of(const struct jm_slurm_cgroup *cgroup)
{
    struct jm_sample sample = {0};
    jm_cgroup_sample(&cgroup->figures, &(struct jm_cgroup_figures){.started = true}, &sample);
    return sample;
}

#define V2_JOB "system.slice/slurmstepd.scope/s5K1KKYAYG5D00"

static void test_v2_job_is_the_parent_of_a_step_whatever_its_name(void **state)
{
    const char *mount = *state;
    const char *membership = "0::/" V2_JOB "/step_3/user/task_0\n";
    struct jm_slurm_cgroup cgroup = {0};
    struct jm_limits limits = {0};
    char id[32];
    put(mount, V2_JOB, "cpu.stat", "usage_usec 9000000\n");
    put(mount, V2_JOB, "memory.max", "1073741824\n");
    put(mount, V2_JOB, "memory.events", "oom 1\noom_kill 2\n");
    put(mount, V2_JOB "/step_3", "cpu.stat", "usage_usec 5100000\n");
    put(mount, V2_JOB "/step_3/user", "cpu.stat", "usage_usec 5000000\n");
    put(mount, V2_JOB "/step_3/user/task_0", "memory.max", "max\n");
    jm_slurm_cgroup_open(&cgroup, mount, membership);
    assert_int_equal(cgroup.listing.count, 1);
    assert_int_equal(figures_of(&cgroup).values[JM_JOB_CPU_TIME].raw, 9000);
    assert_int_equal(figures_of(&cgroup).values[JM_JOB_OOM_KILLS].raw, 2);
    jm_cgroup_limit(&cgroup.figures, &limits);
    assert_int_equal(limits.memory_bytes, 1024 * MIB);
    assert_int_equal(jm_slurm_cgroup_step_cpu_ns(&cgroup, "3"), 5000000000);
    assert_true(jm_slurm_cgroup_step_cpu_ns(&cgroup, "4") < 0);
    assert_true(jm_slurm_cgroup_v1_oom_kills(&cgroup) < 0);
    jm_slurm_cgroup_job(membership, id, sizeof id);
    assert_string_equal(id, "");
    jm_slurm_cgroup_step(membership, id, sizeof id);
    assert_string_equal(id, "3");
    jm_slurm_cgroup_close(&cgroup);
}

#define V1_JOB "slurm/uid_7/job_42"

static void test_v1_takes_only_the_hierarchies_that_slurm_keeps(void **state)
{
    const char *mount = *state;
    const char *membership = "6:freezer:/" V1_JOB "/step_batch\n"
                             "4:memory:/system.slice/slurmd.service\n"
                             "2:cpu,cpuacct:/" V1_JOB "/step_batch/task_0\n"
                             "0::/\n";
    struct jm_slurm_cgroup cgroup = {0};
    char id[32];
    put(mount, "freezer/" V1_JOB, "cgroup.procs", "");
    put(mount, "memory/system.slice/slurmd.service", "memory.stat", "total_rss 4096\n");
    put(mount, "cpu,cpuacct/" V1_JOB, "cpuacct.usage", "7000000000\n");
    put(mount, "cpu,cpuacct/" V1_JOB "/step_0", "cpuacct.usage", "2000000000\n");
    jm_slurm_cgroup_open(&cgroup, mount, membership);
    assert_int_equal(cgroup.listing.count, 1);
    assert_int_equal(figures_of(&cgroup).values[JM_JOB_CPU_TIME].raw, 7000);
    assert_false(jm_present(figures_of(&cgroup).values[JM_JOB_MEMORY]));
    assert_int_equal(jm_slurm_cgroup_step_cpu_ns(&cgroup, "0"), 2000000000);
    jm_slurm_cgroup_job(membership, id, sizeof id);
    assert_string_equal(id, "42");
    jm_slurm_cgroup_close(&cgroup);
}

static void test_v1_kills_outlast_the_folder_that_counted_them(void **state)
{
    const char *mount = *state;
    const char *none = "oom_kill_disable 0\nunder_oom 0\noom_kill 0\n";
    const char *one = "oom_kill_disable 0\nunder_oom 0\noom_kill 1\n";
    struct jm_slurm_cgroup cgroup = {0};
    put(mount, "memory/" V1_JOB, "memory.oom_control", none);
    put(mount, "memory/" V1_JOB "/step_0", "memory.oom_control", none);
    jm_slurm_cgroup_open(&cgroup, mount, "4:memory:/" V1_JOB "/step_batch/task_0\n");
    assert_int_equal(jm_slurm_cgroup_v1_oom_kills(&cgroup), 0);
    put(mount, "memory/" V1_JOB "/step_0/task_1", "memory.oom_control", one);
    assert_int_equal(jm_slurm_cgroup_v1_oom_kills(&cgroup), 1);
    remove_tree(mount, "memory/" V1_JOB "/step_0");
    assert_int_equal(jm_slurm_cgroup_v1_oom_kills(&cgroup), 1);
    put(mount, "memory/" V1_JOB "/step_1", "memory.oom_control", one);
    assert_int_equal(jm_slurm_cgroup_v1_oom_kills(&cgroup), 2);
    jm_slurm_cgroup_close(&cgroup);
}

static void test_counts_are_read_by_node(void **state)
{
    static const int expected[] = {4, 4, 1, 72, 72, 72, 0};
    (void)state;
    for (size_t i = 0; i < JM_COUNT_OF(expected); i++)
        assert_int_equal(jm_slurm_count_at("4(x2),1,72(x3)", (int64_t)i), expected[i]);
    assert_int_equal(jm_slurm_count_at("4", -1), 0);
    assert_int_equal(jm_slurm_count_at("4(x", 0), 0);
    assert_int_equal(jm_slurm_count_at("99999999999999999999", 0), 0);
}

static void test_allocation_is_this_nodes(void **state)
{
    (void)state;
    clearenv();
    setenv("SLURM_JOB_NODELIST", "gpu[08-10]", 1);
    setenv("SLURM_JOB_CPUS_PER_NODE", "8(x2),6", 1);
    setenv("SLURM_TASKS_PER_NODE", "4(x2),3", 1);
    setenv("SLURM_MEM_PER_CPU", "100", 1);
    assert_false(jm_slurm_allocation_of(NULL, 0).holds_node);
    assert_int_equal(jm_slurm_allocation_of(NULL, 0).cpus, 0);
    setenv("SLURMD_NODENAME", "gpu10", 1);
    struct jm_allocation allocation = jm_slurm_allocation_of(NULL, 0);
    assert_int_equal(allocation.nodes, 3);
    assert_int_equal(allocation.cpus, 6);
    assert_int_equal(allocation.tasks, 3);
    assert_int_equal(allocation.memory_bytes, 600 * MIB);
    setenv("SLURM_STEP_NODELIST", "gpu10", 1);
    setenv("SLURM_TASKS_PER_NODE", "2", 1);
    setenv("SLURM_MEM_PER_NODE", "4096", 1);
    assert_int_equal(jm_slurm_allocation_of(NULL, 0).tasks, 2);
    assert_int_equal(jm_slurm_allocation_of(NULL, 0).memory_bytes, 4096 * MIB);
}

static void test_squeues_times(void **state)
{
    static const char *const no_answers[] = {"",
                                             "INVALID 10:00",
                                             "NOT_SET NOT_SET",
                                             "5 10",
                                             "1:00",
                                             "9:9:9:9:9:9:9:9:9:9:9:9:9 1:00",
                                             "slurm_load_jobs error: Invalid job id specified"};
    struct jm_limits limits = {0};
    (void)state;
    for (size_t i = 0; i < JM_COUNT_OF(no_answers); i++)
        assert_false(jm_slurm_deadline_parse(no_answers[i], 50, &limits));
    assert_int_equal(limits.deadline_ms, 0);
    assert_true(jm_slurm_deadline_parse("1:02:03 2-00:30:00", 50, &limits));
    assert_int_equal(limits.deadline_ms, 3723050);
    assert_int_equal(limits.time_limit_s, 2 * 86400 + 1800);
    assert_true(jm_slurm_deadline_parse("UNLIMITED UNLIMITED", 50, &limits));
    assert_int_equal(limits.deadline_ms, JM_MAX_TIME_MS);
    assert_int_equal(limits.time_limit_s, 0);
}

static void test_word_of_an_srun_is_dated_by_its_age(void **state)
{
    struct jm_srun srun;
    (void)state;
    assert_true(jm_srun_parse("77 120 37815 36065", 100, &srun));
    assert_true(srun.start_ms == -20 && srun.port_count == 2 && srun.ports[1] == 36065);
    assert_false(srun.ended);
    assert_true(jm_srun_parse("77 900", 900, &srun));
    assert_true(srun.ended);
    assert_false(jm_srun_parse("", 900, &srun));
}

static void test_ranks_devices_are_joined_whole(void **state)
{
    struct jm_visible_gpus all = {{"1"}}, too_long = {{""}};
    (void)state;
    memset(too_long.lists[0], 'a', sizeof too_long.lists[0]);
    jm_visible_gpus_add(&all, (struct jm_visible_gpus){{"10,1,0"}});
    jm_visible_gpus_add(&all, too_long);
    jm_visible_gpus_add(&all, (struct jm_visible_gpus){{"10,2"}});
    assert_string_equal(all.lists[0], "1,10,0,2");
}

#define ON_A_TREE(test) cmocka_unit_test_setup_teardown(test, make_mount, remove_mount)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_A_TREE(test_v2_job_is_the_parent_of_a_step_whatever_its_name),
        ON_A_TREE(test_v1_takes_only_the_hierarchies_that_slurm_keeps),
        ON_A_TREE(test_v1_kills_outlast_the_folder_that_counted_them),
        cmocka_unit_test(test_counts_are_read_by_node),
        cmocka_unit_test(test_allocation_is_this_nodes),
        cmocka_unit_test(test_squeues_times),
        cmocka_unit_test(test_word_of_an_srun_is_dated_by_its_age),
        cmocka_unit_test(test_ranks_devices_are_joined_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
