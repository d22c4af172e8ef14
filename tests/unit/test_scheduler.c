/* The scheduler seam, tried with made-up schedulers that are in no table. */
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "host/sampler.h"
#include "sched/tracked_job.h"
#include "unit.h"

static const struct jm_scheduler one_row = {
    .name = "rota", .variables = {.id = "ROTA_JOB", .partition = "ROTA_QUEUE"}};

static int enter_job(void **state)
{
    (void)state;
    return clearenv() || setenv("ROTA_JOB", "123.server", 1) || setenv("ROTA_QUEUE", "gpu", 1);
}

static void test_variables_alone_detect_and_describe_a_job(void **state)
{
    struct jm_scheduler_job job;
    (void)state;
    assert_true(jm_scheduler_detect(&one_row, NULL, JM_THIS_PROCESS));
    jm_scheduler_describe(&one_row, NULL, JM_THIS_PROCESS, &job);
    assert_string_equal(job.scheduler, "rota");
    assert_string_equal(job.id, "123.server");
    assert_string_equal(job.partition, "gpu");
    assert_string_equal(job.name, "");
    setenv("ROTA_JOB", "", 1);
    assert_false(jm_scheduler_detect(&one_row, NULL, JM_THIS_PROCESS));
}

/* Returns once the process runs its program, and so shows the variables. */
static pid_t start_with(char *const *variables)
{
    int ends[2];
    char byte;
    assert_int_equal(pipe(ends), 0);
    pid_t pid = fork();
    if (pid == 0) {
        dup2(ends[1], STDOUT_FILENO);
        execle("/bin/sh", "sh", "-c", "echo; kill -STOP $$", (char *)NULL, variables);
        _exit(1);
    }
    close(ends[1]);
    assert_int_equal(read(ends[0], &byte, 1), 1);
    close(ends[0]);
    return pid;
}

static void test_variables_alone_tell_the_job_of_another_process(void **state)
{
    struct jm_procfs procfs;
    struct jm_error error;
    char id[32];
    (void)state;
    assert_int_equal(jm_procfs_open(&procfs, "/proc", &error), 0);
    pid_t pid = start_with((char *[]){"ROTA_JOB=7.other", NULL});
    jm_scheduler_job_of_pid(&one_row, &procfs, pid, id, sizeof id);
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
    jm_procfs_close(&procfs);
    assert_string_equal(id, "7.other");
}

/* Goes through all that a monitor does with a job. */
static struct jm_limits limits_under(const struct jm_scheduler *scheduler)
{
    struct jm_host_sampler host;
    struct jm_tracked_job job;
    struct jm_error error;
    const struct jm_target target = {.kind = JM_TARGET_JOB};
    assert_int_equal(jm_host_open(&host, &target, jm_monotonic_ns(), NULL, &error), 0);
    assert_int_equal(jm_tracked_job_open(&job, scheduler, &host.members, &error), 0);
    assert_string_equal(job.id, "123.server");
    jm_tracked_job_find_deadline(&job, 1000 * 1000);
    jm_host_read(&host, 0, INT64_MAX);
    jm_tracked_job_update_limits(&job, 0);
    assert_int_equal(host.next_poll_ms, 0);
    struct jm_limits limits = host.members.limits;
    jm_tracked_job_close(&job);
    jm_host_close(&host);
    return limits;
}

static void test_variables_alone_claim_no_request_and_no_deadline(void **state)
{
    (void)state;
    struct jm_limits limits = limits_under(&one_row);
    assert_false(limits.requested);
    assert_int_equal(limits.deadline_ms, 0);
}

static struct jm_allocation three_cores_for_an_hour(const struct jm_procfs *procfs, pid_t pid)
{
    (void)procfs;
    (void)pid;
    return (struct jm_allocation){
        .nodes = 1, .holds_node = true, .cpus = 3, .start_unix_s = 900, .end_unix_s = 4500};
}

static void test_one_callback_adds_limits_and_a_deadline(void **state)
{
    struct jm_scheduler scheduler = one_row;
    (void)state;
    scheduler.allocation = three_cores_for_an_hour;
    struct jm_limits limits = limits_under(&scheduler);
    assert_true(limits.requested);
    assert_int_equal(limits.millicpus, 3000);
    assert_int_equal(limits.time_limit_s, 3600);
    assert_int_equal(limits.deadline_ms, 3500 * 1000);
}

static bool has_its_root(const struct jm_procfs *procfs, pid_t pid)
{
    char root[16];
    return jm_process_variable(procfs, pid, "ROTA_ROOT", root, sizeof root);
}

static void test_detect_can_ask_for_more_than_the_id(void **state)
{
    struct jm_scheduler scheduler = one_row;
    (void)state;
    scheduler.detect = has_its_root;
    assert_false(jm_scheduler_detect(&scheduler, NULL, JM_THIS_PROCESS));
    setenv("ROTA_ROOT", "/opt", 1);
    assert_true(jm_scheduler_detect(&scheduler, NULL, JM_THIS_PROCESS));
}

#define IN_A_JOB(test) cmocka_unit_test_setup(test, enter_job)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_A_JOB(test_variables_alone_detect_and_describe_a_job),
        IN_A_JOB(test_variables_alone_tell_the_job_of_another_process),
        IN_A_JOB(test_variables_alone_claim_no_request_and_no_deadline),
        IN_A_JOB(test_one_callback_adds_limits_and_a_deadline),
        IN_A_JOB(test_detect_can_ask_for_more_than_the_id),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
