/* The parts of top that need no terminal: history, the limiter, the playhead, the layout, glyphs.
 */
#include "unit.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "top/model/history.h"
#include "top/replay/limiter.h"
#include "top/replay/playhead.h"
#include "top/tui/layout.h"
#include "top/view/glyphs.h"

static void add(struct jm_history *history, int64_t start_ms, int64_t end_ms, float value)
{
    jm_history_add(history, &(struct jm_history_point){start_ms, end_ms, {value}});
}

static void test_a_gap_stays_a_gap_between_ticks_that_jitter(void **state)
{
    (void)state;
    struct jm_history *history = calloc(1, sizeof *history);
    double means[4];
    add(history, 0, 1004, 10);
    add(history, 1997, 3002, 0);
    add(history, 3002, 4000, NAN);
    jm_history_read(history, 0, &(struct jm_history_window){0, 4000, 4, false}, means);
    assert_near(means[0], 10, 1e-6);
    assert_true(isnan(means[1]));
    assert_near(means[2], 0, 0);
    assert_true(isnan(means[3]));
    free(history);
}

static void test_a_week_keeps_its_shape_and_its_latest_ticks(void **state)
{
    (void)state;
    const int64_t week_s = 7 * 24 * 3600;
    struct jm_history *history = calloc(1, sizeof *history);
    for (int64_t s = 1; s <= week_s; s++)
        add(history, (s - 1) * 1000, s * 1000, s > week_s / 2 ? (float)(s % 2 * 100) : 20);
    double means[10];
    jm_history_read(history, 0, &(struct jm_history_window){0, week_s * 1000, 10, true}, means);
    for (size_t i = 0; i < 10; i++)
        assert_near(means[i], i < 5 ? 20 : 50, 1);
    struct jm_history_window latest = {(week_s - 10) * 1000, week_s * 1000, 10, false};
    jm_history_read(history, 0, &latest, means);
    for (size_t i = 0; i < 10; i++)
        assert_near(means[i], i % 2 ? 0 : 100, 0);
    free(history);
}

struct listener {
    struct jm_sink sink;
    char heard[64];
};

static void listen_to(struct jm_sink *sink, const struct jm_record *record)
{
    char *heard = JM_CONTAINER_OF(sink, struct listener, sink)->heard;
    char *end = heard + strlen(heard);
    if (record->type == JM_RECORD_TICK)
        *end = (char)('0' + *record->time_ms);
    else if (record->type == JM_RECORD_EVENT)
        *end = record->event->message[0];
    else
        *end = ';';
}

static void test_the_limiter_holds_later_ticks_and_loses_nothing(void **state)
{
    (void)state;
    struct listener listener = {.sink.put = listen_to};
    struct jm_limiter limiter;
    jm_limiter_init(&limiter, &listener.sink);
    for (int64_t time_ms = 1; time_ms <= 3; time_ms++) {
        jm_emit(&limiter.sink, JM_RECORD_TICK, &time_ms);
        jm_emit(&limiter.sink, JM_RECORD_TICK_END, NULL);
        jm_emit_event(&limiter.sink, time_ms, "note", JM_NONE, JM_NONE, &"xabc"[time_ms]);
    }
    assert_string_equal(listener.heard, "1;a");
    jm_limiter_set_limit(&limiter, 2);
    assert_string_equal(listener.heard, "1;a2;b");
    assert_true(jm_limiter_is_holding(&limiter));
    jm_limiter_set_limit(&limiter, 3);
    assert_string_equal(listener.heard, "1;a2;b3;c");
    assert_false(jm_limiter_is_holding(&limiter));
    jm_limiter_free(&limiter);
}

static void test_the_playhead_follows_the_clock_its_speed_and_the_end(void **state)
{
    (void)state;
    struct jm_playhead playhead = {.last_ms = 10000};
    int64_t now_ns = JM_NS_PER_S;
    jm_playhead_move(&playhead, now_ns);
    for (int i = 0; i < 2000; i++)
        jm_playhead_move(&playhead, now_ns += JM_NS_PER_MS / 2);
    assert_int_equal(playhead.position_ms, 1000);
    playhead.paused = true;
    jm_playhead_move(&playhead, now_ns += JM_NS_PER_S);
    playhead.paused = false;
    jm_playhead_change_speed(&playhead, true);
    jm_playhead_move(&playhead, now_ns += JM_NS_PER_S);
    assert_int_equal(playhead.position_ms, 3000);
    jm_playhead_seek(&playhead, 99999);
    assert_int_equal(playhead.position_ms, 10000);
    playhead.last_ms = 70000;
    jm_playhead_move(&playhead, now_ns);
    assert_int_equal(playhead.position_ms, 70000);
    jm_playhead_seek(&playhead, -5);
    assert_int_equal(playhead.position_ms, 0);
    assert_false(playhead.at_end);
}

static void test_the_layout_never_gives_more_than_there_is_or_is_wanted(void **state)
{
    (void)state;
    uint64_t seed = 5;
    for (int round = 0; round < 2000; round++) {
        struct jm_layout wanted;
        for (size_t i = 0; i < JM_SECTION_COUNT; i++)
            wanted.lines[i] = (int)next_random(&seed, 40);
        int lines = (int)next_random(&seed, 100) - 3;
        struct jm_layout layout = jm_layout_share(&wanted, lines);
        int given = 0;
        for (size_t i = 0; i < JM_SECTION_COUNT; i++) {
            assert_true(layout.lines[i] >= 0 && layout.lines[i] <= wanted.lines[i]);
            given += layout.lines[i];
        }
        assert_true(given <= JM_MAX(lines, 0));
    }
}

static void test_text_is_cut_by_columns_and_turns_to_ascii_outside_utf8(void **state)
{
    (void)state;
    char text[64];
    int columns = 4;
    assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
    assert_int_equal(jm_glyphs_fit("a訓練b", &columns), strlen("a訓"));
    assert_int_equal(columns, 3);
    setlocale(LC_CTYPE, "C");
    jm_glyphs_adapt(text, sizeof text, "71°C ▁█ 訓\x1b[2J\xff");
    assert_string_equal(text, "71C _# ??[2J?");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_gap_stays_a_gap_between_ticks_that_jitter),
        cmocka_unit_test(test_a_week_keeps_its_shape_and_its_latest_ticks),
        cmocka_unit_test(test_the_limiter_holds_later_ticks_and_loses_nothing),
        cmocka_unit_test(test_the_playhead_follows_the_clock_its_speed_and_the_end),
        cmocka_unit_test(test_the_layout_never_gives_more_than_there_is_or_is_wanted),
        cmocka_unit_test(test_text_is_cut_by_columns_and_turns_to_ascii_outside_utf8),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
