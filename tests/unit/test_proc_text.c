#include "unit.h"

#include "host/proc/proc_text.h"

static void test_stat_fields_count_from_the_last_bracket(void **state)
{
    (void)state;
    struct jm_proc_stat stat;
    assert_true(jm_parse_proc_stat(
        "77 (a) R 1 (b\n) c) D 70 77 70 0 -1 4194368 11 12 13 14 15 16 17 18 -2 -20 3 0 9001 1000 "
        "200 18446744073709551615 1 2 3 0 0 0 0 65536 0 0 0 0 17 1 0 0 0 0 0\n",
        &stat));
    assert_string_equal(stat.name, "a) R 1 (b\n) c");
    assert_int_equal(stat.state, 'D');
    assert_int_equal(stat.parent, 70);
    assert_int_equal(stat.major_faults, 13);
    assert_int_equal(stat.system_ticks, 16);
    assert_int_equal(stat.reaped_user_ticks, 17);
    assert_int_equal(stat.threads, 3);
    assert_int_equal(stat.start_ticks, 9001);
    assert_int_equal(stat.code_address, 1);
    assert_true(stat.forked_only && stat.ignores_children && !stat.kernel_thread);
}

static void test_a_cut_stat_is_refused(void **state)
{
    (void)state;
    struct jm_proc_stat stat;
    assert_false(jm_parse_proc_stat("", &stat));
    assert_false(jm_parse_proc_stat("1 (init)", &stat));
    assert_false(jm_parse_proc_stat("1 (init) S 0 1 1", &stat));
}

static void test_a_key_matches_only_at_the_start_of_a_line(void **state)
{
    (void)state;
    const char *text = "SwapCached: 1 kB\nCached:\t 22 kB\ncancelled_write_bytes: 3\n";
    assert_int_equal(jm_number_after(text, "Cached:"), 22);
    assert_int_equal(jm_number_after(text, "write_bytes:"), -1);
}

static void test_pressure_and_cpu_lists(void **state)
{
    (void)state;
    assert_int_equal(jm_parse_pressure_us("some avg10=0.00 total=42\nfull avg10=0.00 total=7\n"),
                     42);
    assert_int_equal(jm_parse_cpu_count("0-3,8,10-11\n"), 7);
    assert_int_equal(jm_parse_cpu_count("\n"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_stat_fields_count_from_the_last_bracket),
        cmocka_unit_test(test_a_cut_stat_is_refused),
        cmocka_unit_test(test_a_key_matches_only_at_the_start_of_a_line),
        cmocka_unit_test(test_pressure_and_cpu_lists),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
