#include "unit.h"

#include <sys/socket.h>
#include <unistd.h>

#include "launch/link.h"

static void test_the_last_words_of_a_recorder_that_left_a_message_unread_arrive(void **state)
{
    (void)state;
    int ends[2];
    struct jm_link_message message = {.kind = JM_LINK_ENDED};
    assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends), 0);
    jm_link_send(ends[0], &message);
    jm_link_say(ends[1], "the summary");
    close(ends[1]);
    assert_int_equal(jm_link_receive(ends[0], &message), 1);
    assert_string_equal(message.text, "the summary");
    assert_int_equal(jm_link_receive(ends[0], &message), 0);
    close(ends[0]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_last_words_of_a_recorder_that_left_a_message_unread_arrive),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
