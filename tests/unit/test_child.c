#include "unit.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/child.h"
#include "base/clock.h"
#include "base/command.h"

enum {
    AMPLE_MS = 60000
};

static int run_script(const char *script, int64_t timeout_ms, struct jm_error *error)
{
    struct jm_buffer output = {0};
    int result =
        jm_command_run((const char *[]){"sh", "-c", script, NULL}, timeout_ms, &output, error);
    jm_buffer_free(&output);
    return result;
}

/* The script must print a line when it is ready. Returns the socket to it. */
static int start_script(struct jm_child *child, const char *script)
{
    int fd;
    char newline;
    const struct jm_child_plan plan = {
        .path = "/bin/sh",
        .argv = (const char *[]){"sh", "-c", script, NULL},
        .environment = environ,
        .streams = {JM_STREAM_SOCKET, JM_STREAM_SOCKET, JM_STREAM_NULL}};
    assert_int_equal(jm_child_connect(child, &plan, &fd), 0);
    assert_int_equal(read(fd, &newline, 1), 1);
    return fd;
}

static void test_a_child_is_reaped_with_its_status_only_once_it_has_ended(void **state)
{
    (void)state;
    struct jm_child child = {0};
    int fd = start_script(&child, "echo; read -r _; exit 7");
    assert_true(child.start_ticks > 0);
    assert_false(jm_child_wait(&child, 0));
    close(fd);
    assert_true(jm_child_wait(&child, JM_NO_DEADLINE));
    assert_int_equal(child.pid, 0);
    assert_int_equal(child.wait_status, W_EXITCODE(7, 0));
}

static void test_a_program_that_is_missing_leaves_no_child_and_no_socket(void **state)
{
    (void)state;
    int fd;
    struct jm_child child = {0};
    const struct jm_child_plan plan = {
        .path = "/dev/null/x", .argv = (const char *[]){"x", NULL}, .environment = environ};
    assert_int_equal(jm_child_connect(&child, &plan, &fd), ENOTDIR);
    assert_int_equal(child.pid, 0);
    assert_int_equal(fd, -1);
}

static void test_a_child_that_ignores_sigterm_is_killed_with_its_group(void **state)
{
    (void)state;
    char byte;
    struct jm_child child = {0};
    int fd = start_script(&child, "trap '' TERM; sleep 600 & echo; wait");
    jm_child_stop(&child, JM_NS_PER_MS);
    assert_true(jm_child_wait(&child, JM_NO_DEADLINE));
    assert_int_equal(child.wait_status, W_EXITCODE(0, SIGKILL));
    assert_int_equal(read(fd, &byte, 1), 0); /* sleep held the other end too */
    close(fd);
}

static void test_a_command_gives_its_output_and_its_failure(void **state)
{
    (void)state;
    struct jm_error error;
    struct jm_buffer output = {0};
    assert_int_equal(
        jm_command_run((const char *[]){"echo", "a b", NULL}, AMPLE_MS, &output, &error), 0);
    assert_string_equal(output.bytes, "a b\n");
    jm_buffer_free(&output);
    assert_int_equal(run_script("exit 1", AMPLE_MS, &error), -1);
    assert_string_equal(error.message, "sh -c failed");
}

static void test_a_lost_exit_status_is_not_success(void **state)
{
    (void)state;
    struct jm_error error;
    signal(SIGCHLD, SIG_IGN);
    int result = run_script("exit 1", AMPLE_MS, &error);
    signal(SIGCHLD, SIG_DFL);
    assert_int_equal(result, -1);
    assert_non_null(strstr(error.message, "exit status was lost"));
    assert_int_equal(run_script("exit 0", AMPLE_MS, &error), 0);
}

static void test_output_that_was_cut_short_is_not_success(void **state)
{
    (void)state;
    struct jm_error error;
    assert_int_equal(run_script("head -c 8400000 /dev/zero", AMPLE_MS, &error), -1);
    assert_non_null(strstr(error.message, "printed more"));
}

static void test_a_late_command_is_killed_even_if_it_left_its_group(void **state)
{
    (void)state;
    struct jm_error error;
    const char *script = "exec perl -e 'setpgrp(0, getpgrp(getppid())) or die; sleep'";
    assert_int_equal(run_script(script, 300, &error), -1);
    assert_string_equal(error.message, "sh -c did not finish in time");
    while (wait(NULL) > 0) /* would wait for ever for one that was left running */
        continue;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_child_is_reaped_with_its_status_only_once_it_has_ended),
        cmocka_unit_test(test_a_program_that_is_missing_leaves_no_child_and_no_socket),
        cmocka_unit_test(test_a_child_that_ignores_sigterm_is_killed_with_its_group),
        cmocka_unit_test(test_a_command_gives_its_output_and_its_failure),
        cmocka_unit_test(test_a_lost_exit_status_is_not_success),
        cmocka_unit_test(test_output_that_was_cut_short_is_not_success),
        cmocka_unit_test(test_a_late_command_is_killed_even_if_it_left_its_group),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
