/* The library's contract with its callers, be they wrong, older or newer. */
#include "unit.h"

#include <errno.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "api/answer.h"
#include "api/options.h"
#include "monitor/worker.h"

/* What a caller built against a later header would pass. */
struct later_options {
    struct jobmeter_watch_options known;
    uint64_t added;
};

struct later_usage {
    struct jobmeter_usage known;
    struct jobmeter_figure added;
};

static void expect_refusal(const void *options, const char *words)
{
    char message[JOBMETER_MESSAGE_SIZE];
    struct jobmeter *meter = (void *)message;
    assert_int_equal(jobmeter_watch(options, &meter, message), -EINVAL);
    assert_null(meter);
    assert_non_null(strstr(message, words));
    assert_int_equal(jobmeter_watch(options, &meter, NULL), -EINVAL);
}

static void test_bad_options_are_refused_by_name(void **state)
{
    (void)state;
    const size_t size = sizeof(struct jobmeter_watch_options);
    expect_refusal(&(struct jobmeter_watch_options){0}, "size is 0");
    expect_refusal(&(struct jobmeter_watch_options){SIZE_MAX}, "sizeof");
    expect_refusal(&(struct jobmeter_watch_options){size, .interval_ms = 99}, "interval_ms");
    expect_refusal(&(struct jobmeter_watch_options){size, .interval_ms = UINT64_MAX}, "3600000");
    expect_refusal(&(struct jobmeter_watch_options){size, .gpus = ""}, "indices or UUIDs");
    expect_refusal(&(struct jobmeter_watch_options){size, .gpus = "0,\033"}, "'0,?'");
    expect_refusal(&(struct jobmeter_watch_options){size, .flags = 2}, "newer library");
}

static void test_a_later_option_is_refused_only_when_it_is_set(void **state)
{
    (void)state;
    struct later_options given = {{.size = sizeof given, .keep_samples = 5}};
    struct jobmeter_watch_options taken;
    assert_int_equal(jm_watch_options_take(&given.known, &taken, NULL), 0);
    assert_int_equal(taken.keep_samples, 5);
    assert_int_equal(taken.interval_ms, 1000);
    given.added = 1;
    expect_refusal(&given, "newer library");
}

static void test_null_arguments_are_errors(void **state)
{
    (void)state;
    struct jobmeter *meter;
    struct jobmeter_answer *answer;
    struct jobmeter_usage usage = {.size = sizeof usage};
    assert_int_equal(jobmeter_watch(NULL, NULL, NULL), -EINVAL);
    assert_int_equal(jobmeter_open_recording(NULL, &meter, NULL), -EINVAL);
    assert_int_equal(jobmeter_open_recording("x", NULL, NULL), -EINVAL);
    assert_int_equal(jobmeter_query(meter, 1, &answer, NULL), -EINVAL);
    assert_int_equal(jobmeter_answer_get(answer, 0, &usage, NULL), -EINVAL);
    jobmeter_answer_free(answer);
    jobmeter_close(meter);
}

static struct jobmeter_answer *answer_of_a_closed_summary(void)
{
    struct jm_rolling rolling = {0};
    struct jm_sink *sink = &rolling.sink;
    struct jm_sample sample;
    struct jobmeter_answer *answer;
    assert_true(jm_rolling_open(&rolling));
    jm_emit(sink, JM_RECORD_GPU, &(struct jm_gpu){.parent = JM_NONE, .uuid = "GPU-a"});
    jm_emit(sink, JM_RECORD_PROCESS, &(struct jm_process){.pid = 42, .name = "python"});
    jm_emit_note(sink, JM_RECORD_MISSING, JM_GPU_ENERGY, 0, "no meter");
    jm_emit(sink, JM_RECORD_TICK, &(int64_t){0});
    jm_sample_start(&sample, JM_SCOPE_GPU_PROCESS, 0, 0);
    jm_emit(sink, JM_RECORD_SAMPLE, &sample);
    jm_emit(sink, JM_RECORD_TICK_END, NULL);
    assert_int_equal(jm_answer_make(&rolling, 42, &answer, NULL), 1);
    jm_rolling_close(&rolling);
    return answer;
}

static void test_a_usage_is_filled_to_the_size_that_its_caller_knows(void **state)
{
    (void)state;
    struct jobmeter_answer *answer = answer_of_a_closed_summary();
    struct later_usage usage = {.added = {.value = 5, .present = true}};
    assert_int_equal(jobmeter_answer_get(answer, 0, &usage.known, NULL), -EINVAL);
    usage.known.size = sizeof usage.known;
    assert_int_equal(jobmeter_answer_get(answer, 0, &usage.known, NULL), 0);
    assert_true(usage.added.present);
    usage.known.size = sizeof usage;
    assert_int_equal(jobmeter_answer_get(answer, 0, &usage.known, NULL), 0);
    assert_false(usage.added.present);
    assert_int_equal(usage.known.size, sizeof usage);
    assert_string_equal(usage.known.name, "python");
    assert_string_equal(usage.known.energy_j.note, "no meter");
    assert_int_equal(jobmeter_answer_get(answer, 1, &usage.known, NULL), -ENOENT);
    assert_int_equal(jobmeter_answer_get(answer, -1, &usage.known, NULL), -ENOENT);
    jobmeter_answer_free(answer);
}

static void test_a_hosts_child_that_got_the_workers_pid_is_left_alone(void **state)
{
    (void)state;
    siginfo_t ending;
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    assert_int_equal(waitid(P_PID, (id_t)child, &ending, WEXITED | WNOWAIT), 0);
    struct jm_worker reaped_by_host = {.child = {.pid = child, .start_ticks = 1}, .fd = -1};
    jm_worker_stop(&reaped_by_host);
    assert_int_equal(waitpid(child, NULL, WNOHANG), child);
}

/* Programs built against version 1.0 hold these offsets, on every 64-bit Linux. */
static void test_the_released_layout_stands(void **state)
{
    (void)state;
    assert_int_equal(offsetof(struct jobmeter_watch_options, keep_samples), 40);
    assert_int_equal(sizeof(struct jobmeter_figure), 24);
    assert_int_equal(offsetof(struct jobmeter_figure, of_device), 18);
    assert_int_equal(sizeof(struct jobmeter_xid), 16);
    assert_int_equal(offsetof(struct jobmeter_usage, start_unix_s), 40);
    assert_int_equal(offsetof(struct jobmeter_usage, xid_count), 600);
}

static void test_every_figure_can_be_found_by_its_name(void **state)
{
    (void)state;
    struct jobmeter_answer *answer = answer_of_a_closed_summary();
    struct jobmeter_figure figure;
    size_t count = 0;
    for (const char *name; (name = jobmeter_figure_name((int)count)); count++)
        assert_int_equal(jobmeter_answer_figure(answer, 0, name, &figure, NULL), 0);
    assert_int_equal(count * sizeof figure, offsetof(struct jobmeter_usage, xids) -
                                                offsetof(struct jobmeter_usage, start_unix_s));
    assert_int_equal(jobmeter_answer_figure(answer, 0, "energy_j", &figure, NULL), 0);
    assert_string_equal(figure.note, "no meter");
    assert_int_equal(jobmeter_answer_figure(answer, 0, "energy", &figure, NULL), -ENOENT);
    assert_int_equal(jobmeter_answer_figure(answer, 1, "energy_j", &figure, NULL), -ENOENT);
    jobmeter_answer_free(answer);
}

static void test_pids_on_a_gpu_are_listed_once_and_in_order(void **state)
{
    (void)state;
    static const pid_t declared[] = {90, 7, 90, 55};
    struct jm_rolling rolling = {0};
    struct jm_sample sample;
    assert_true(jm_rolling_open(&rolling));
    jm_emit(&rolling.sink, JM_RECORD_GPU, &(struct jm_gpu){.parent = JM_NONE, .uuid = "GPU-a"});
    for (int id = 0; id < 4; id++)
        jm_emit(&rolling.sink, JM_RECORD_PROCESS,
                &(struct jm_process){.id = id, .pid = declared[id]});
    jm_emit(&rolling.sink, JM_RECORD_TICK, &(int64_t){0});
    for (int id = 0; id < 3; id++) {
        jm_sample_start(&sample, JM_SCOPE_GPU_PROCESS, 0, id);
        jm_emit(&rolling.sink, JM_RECORD_SAMPLE, &sample);
    }
    jm_emit(&rolling.sink, JM_RECORD_TICK_END, NULL);
    pid_t pids[3] = {0};
    assert_int_equal(jm_answer_pids(&rolling, pids, 1, NULL), 2);
    assert_memory_equal(pids, ((pid_t[]){7, 0, 0}), sizeof pids);
    assert_int_equal(jm_answer_pids(&rolling, pids, 3, NULL), 2);
    assert_memory_equal(pids, ((pid_t[]){7, 90, 0}), sizeof pids);
    jm_rolling_close(&rolling);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_bad_options_are_refused_by_name),
        cmocka_unit_test(test_a_later_option_is_refused_only_when_it_is_set),
        cmocka_unit_test(test_null_arguments_are_errors),
        cmocka_unit_test(test_a_usage_is_filled_to_the_size_that_its_caller_knows),
        cmocka_unit_test(test_a_hosts_child_that_got_the_workers_pid_is_left_alone),
        cmocka_unit_test(test_the_released_layout_stands),
        cmocka_unit_test(test_every_figure_can_be_found_by_its_name),
        cmocka_unit_test(test_pids_on_a_gpu_are_listed_once_and_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
