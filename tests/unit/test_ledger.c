#include "unit.h"

#include <stdbool.h>

#include "host/proc/ledger.h"
#include "host/proc/task_clock.h"

enum {
    FAULTS = JM_TALLY_MAJOR_FAULTS,
    CHILDREN = 16
};

static void book(struct jm_ledger *ledger, struct jm_host_account *booked, int64_t own,
                 int64_t reaped)
{
    jm_ledger_book(ledger, booked,
                   &(struct jm_host_account){.own[FAULTS] = own, .reaped[FAULTS] = reaped});
}

static void test_a_child_reaped_after_its_parent_was_read_counts_once(void **state)
{
    (void)state;
    struct jm_ledger ledger = {0};
    struct jm_host_account parent = {0}, child = {0};
    book(&ledger, &child, 40, 0);
    jm_ledger_settle(&ledger);
    jm_ledger_pass_to_parent(&ledger, &child);
    jm_ledger_settle(&ledger);
    book(&ledger, &parent, 0, 55);
    jm_ledger_settle(&ledger);
    assert_int_equal(ledger.total[FAULTS], 55);
}

static void test_an_account_that_went_to_an_outsider_hides_no_later_child(void **state)
{
    (void)state;
    struct jm_ledger ledger = {0};
    struct jm_host_account parent = {0}, child = {0};
    book(&ledger, &child, 40, 0);
    jm_ledger_pass_to_parent(&ledger, &child);
    jm_ledger_settle(&ledger);
    jm_ledger_settle(&ledger);
    book(&ledger, &parent, 0, 7);
    jm_ledger_settle(&ledger);
    assert_int_equal(ledger.total[FAULTS], 47);
}

struct child {
    int64_t work;
    struct jm_host_account booked;
};

/* Children work and are reaped at random, some before they were ever seen. */
static void test_totals_never_fall_and_end_at_the_truth(void **state)
{
    (void)state;
    struct jm_ledger ledger = {0};
    struct jm_host_account parent = {0};
    struct child children[CHILDREN] = {0};
    int64_t truth = 0, reaped = 0;
    uint64_t seed = 5;
    for (int round = 0; round < 2000; round++) {
        int64_t before = ledger.total[FAULTS];
        bool calm = round >= 1998;
        book(&ledger, &parent, 0, reaped);
        for (struct child *child = children; child < children + CHILDREN; child++) {
            int64_t work = (int64_t)next_random(&seed, 100);
            child->work += work;
            truth += work;
            if (!calm && next_random(&seed, 4) == 0) {
                reaped += child->work;
                jm_ledger_pass_to_parent(&ledger, &child->booked);
                *child = (struct child){0};
            } else {
                book(&ledger, &child->booked, child->work, 0);
            }
        }
        jm_ledger_settle(&ledger);
        assert_in_range(ledger.total[FAULTS], before, truth);
    }
    assert_int_equal(ledger.total[FAULTS], truth);
}

static const int64_t second = 1000000000;

static struct jm_cpu_choice choose(int perf_s, int accounts_s, bool lost_children, double stolen)
{
    return jm_choose_cpu_count(
        (struct jm_cpu_counts){perf_s * second, accounts_s * second, lost_children, stolen});
}

static void test_perf_is_believed_unless_it_stopped_or_counts_stolen_time(void **state)
{
    (void)state;
    assert_int_equal(choose(99, 100, false, 0).ns, 99 * second);
    assert_int_equal(choose(50, 100, false, 0).ns, 100 * second);
    assert_int_equal(choose(108, 100, false, 0).ns, 100 * second);
    assert_int_equal(choose(108, 100, true, 0).ns, 108 * second);
    assert_int_equal(choose(100, 1, false, 0).ns, 100 * second);
    assert_int_equal(choose(130, 100, false, 0).ns, 130 * second);
    assert_int_equal(choose(130, 100, false, 0.25).ns, 100 * second);
    assert_int_equal(choose(100, 1, false, 0.25).ns, 100 * second);
    assert_false(choose(-1, 0, true, 0).by_perf);
}

static void test_only_what_perf_counts_beyond_the_accounts_can_be_stolen(void **state)
{
    (void)state;
    assert_int_equal(choose(100, 1, true, 0.25).stolen_ns, 25 * second);
    assert_int_equal(choose(104, 100, true, 0.25).stolen_ns, 4 * second);
    assert_int_equal(choose(99, 100, true, 0.25).stolen_ns, 0);
    assert_int_equal(choose(130, 100, false, 0.25).stolen_ns, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_child_reaped_after_its_parent_was_read_counts_once),
        cmocka_unit_test(test_an_account_that_went_to_an_outsider_hides_no_later_child),
        cmocka_unit_test(test_totals_never_fall_and_end_at_the_truth),
        cmocka_unit_test(test_perf_is_believed_unless_it_stopped_or_counts_stolen_time),
        cmocka_unit_test(test_only_what_perf_counts_beyond_the_accounts_can_be_stolen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
