/* Which sources of a figure the report calls estimates. */
#include "unit.h"

#include "report/wording.h"

static void test_documented_sources_are_measured_or_estimated(void **state)
{
    (void)state;
    static const char *const measured[] = {"cgroup", "perf", "wait4", "proc",
                                           "pss",    "rss",  "node",  "counter"};
    static const char *const estimated[] = {"sampled", "estimate", "rss_sum", "power", "mixed"};
    for (size_t i = 0; i < JM_COUNT_OF(measured); i++)
        assert_false(jm_source_is_estimate(measured[i]));
    for (size_t i = 0; i < JM_COUNT_OF(estimated); i++)
        assert_true(jm_source_is_estimate(estimated[i]));
}

static void test_unknown_source_does_not_count_as_measured(void **state)
{
    (void)state;
    assert_true(jm_source_is_estimate("ebpf"));
    assert_string_equal(jm_source_text("ebpf").text, "from ebpf, which may be an estimate");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_documented_sources_are_measured_or_estimated),
        cmocka_unit_test(test_unknown_source_does_not_count_as_measured),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
