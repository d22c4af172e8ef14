#include "unit.h"

#include <string.h>

#include "base/buffer.h"
#include "base/map.h"
#include "base/quantity.h"
#include "base/text.h"

static void test_map_agrees_with_a_plain_array(void **state)
{
    (void)state;
    static char targets[500];
    void *expected[500] = {0};
    struct jm_map map = {0};
    uint64_t seed = 1;
    for (int step = 0; step < 50000; step++) {
        int64_t key = (int64_t)next_random(&seed, 500);
        expected[key] = next_random(&seed, 2) ? &targets[key] : NULL;
        if (expected[key])
            assert_true(jm_map_put(&map, key, expected[key]));
        else
            jm_map_remove(&map, key);
        int64_t probe = (int64_t)next_random(&seed, 500);
        assert_ptr_equal(jm_map_get(&map, probe), expected[probe]);
    }
    jm_map_free(&map);
}

static void test_text_becomes_valid_and_is_cut_at_a_character(void **state)
{
    (void)state;
    char out[8];
    jm_text_copy(out, sizeof out, "a\xff\xc0\x80\xed\xa0\x80");
    assert_string_equal(out, "a??????");
    jm_text_copy(out, sizeof out, "€€€");
    assert_string_equal(out, "€€");
}

static void test_printable_text_holds_no_terminal_control(void **state)
{
    (void)state;
    char out[32];
    jm_text_printable(out, sizeof out, "\033[2J\n\xc2\x9b é");
    assert_string_equal(out, "?[2J?? é");
}

static void test_integers_are_written_in_full(void **state)
{
    (void)state;
    struct jm_buffer buffer = {0};
    jm_buffer_add_integer(&buffer, 0);
    jm_buffer_add_integer(&buffer, INT64_MIN);
    assert_string_equal(buffer.bytes, "0-9223372036854775808");
    jm_buffer_free(&buffer);
}

static void expect_text(struct jm_quantity quantity, const char *expected)
{
    assert_string_equal(quantity.text, expected);
}

static void test_quantities_round_into_the_next_unit(void **state)
{
    (void)state;
    expect_text(jm_bytes_text(1023.9 * 1024 * 1024), "1.00 GiB");
    expect_text(jm_duration_text(59.99), "1m 00s");
    expect_text(jm_duration_text(7199), "2h 00m");
    expect_text(jm_energy_text(2016000), "560 Wh");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_map_agrees_with_a_plain_array),
        cmocka_unit_test(test_text_becomes_valid_and_is_cut_at_a_character),
        cmocka_unit_test(test_printable_text_holds_no_terminal_control),
        cmocka_unit_test(test_integers_are_written_in_full),
        cmocka_unit_test(test_quantities_round_into_the_next_unit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
