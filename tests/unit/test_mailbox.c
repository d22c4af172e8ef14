#include "unit.h"

#include <string.h>

#include "monitor/mailbox.h"

struct received {
    struct jm_sink sink;
    int kernels;
    struct jm_process process;
    struct jm_event event;
};

static void receive(struct jm_sink *sink, const struct jm_record *record)
{
    struct received *received = (struct received *)sink;
    received->kernels += record->type == JM_RECORD_KERNEL;
    if (record->type == JM_RECORD_PROCESS)
        received->process = *record->process;
    if (record->type == JM_RECORD_EVENT)
        received->event = *record->event;
}

static void test_a_record_of_any_type_arrives_whole(void **state)
{
    (void)state;
    struct jm_mailbox mailbox;
    struct received received = {.sink.put = receive};
    struct jm_process process = {.pid = 42, .job_id = "7"};
    assert_true(jm_mailbox_open(&mailbox));
    jm_mailbox_post(&mailbox, &(struct jm_record){.type = JM_RECORD_PROCESS, .process = &process});
    jm_mailbox_deliver(&mailbox, 5, &received.sink);
    assert_int_equal(received.process.pid, 42);
    assert_string_equal(received.process.job_id, "7");
    assert_string_equal(received.event.kind, "");
    jm_mailbox_close(&mailbox);
}

static void test_records_that_find_no_room_are_counted_in_a_warning(void **state)
{
    (void)state;
    struct jm_mailbox mailbox;
    struct received received = {.sink.put = receive};
    struct jm_kernel kernel = {.name = "gemm"};
    assert_true(jm_mailbox_open(&mailbox));
    for (int i = 0; i < JM_MAILBOX_CAPACITY + 3; i++)
        jm_mailbox_post(&mailbox, &(struct jm_record){.type = JM_RECORD_KERNEL, .kernel = &kernel});
    jm_mailbox_deliver(&mailbox, 5, &received.sink);
    assert_int_equal(received.kernels, JM_MAILBOX_CAPACITY);
    assert_string_equal(received.event.kind, JM_EVENT_WARNING);
    assert_int_equal(received.event.code, 3);
    jm_mailbox_close(&mailbox);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_record_of_any_type_arrives_whole),
        cmocka_unit_test(test_records_that_find_no_room_are_counted_in_a_warning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
