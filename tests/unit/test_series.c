#include "unit.h"

#include <stdlib.h>

#include "play.h"
#include "report/charts/packing.h"
#include "report/charts/sources.h"

static struct jm_summary *open_node(size_t node_count)
{
    struct jm_plan plan;
    jm_plan_default(&plan);
    struct jm_summary *summary = jm_summary_open();
    jm_plan_prepare(&plan, summary, node_count);
    play_header(&summary->sink, NULL);
    play_gpu(&summary->sink, 0, NULL);
    return summary;
}

static void play_power(struct jm_summary *summary, int64_t time_ms, double watts)
{
    play_tick(&summary->sink, time_ms);
    PLAY_GPU_SAMPLE(&summary->sink, 0, {JM_GPU_POWER, watts});
    play_tick_end(&summary->sink);
}

/* The caller frees both the points and the timeline. */
static struct jm_point *power_of(const struct jm_summary *summary, size_t most,
                                 jm_timeline *timeline)
{
    struct jm_source source = {.node = summary, .gpu = 0};
    assert_true(jm_timeline_of_series(timeline, summary->series, 0, most));
    return jm_sources_resample((struct jm_sources){&source, 1}, JM_GPU_POWER, timeline);
}

static void test_a_short_run_keeps_every_sample_at_its_own_time(void **state)
{
    (void)state;
    static const int64_t times_ms[] = {3, 1000, 2004, 2317};
    struct jm_summary *summary = open_node(1);
    for (size_t i = 0; i < JM_COUNT_OF(times_ms); i++)
        play_power(summary, times_ms[i], i == 2 ? NAN : 100.0 + (double)i);
    jm_timeline timeline = {0};
    struct jm_point *points = power_of(summary, 1000, &timeline);
    assert_int_equal(timeline.count, 4);
    for (size_t i = 0; i < JM_COUNT_OF(times_ms); i++) {
        assert_int_equal(timeline.items[i].first_ms, times_ms[i]);
        assert_int_equal(points[i].weight_ms > 0, i != 2);
        if (i != 2)
            assert_near(points[i].mean, 100.0 + (double)i, 0);
    }
    free(points);
    free(timeline.items);
    jm_summary_close(summary);
}

static void test_one_spike_and_one_dip_survive_a_long_run(void **state)
{
    (void)state;
    struct jm_summary *summary = open_node(1);
    for (int64_t second = 0; second < 100000; second++)
        play_power(summary, second * 1000, second == 31415 ? 700 : second == 77777 ? 5 : 300);
    jm_timeline timeline = {0};
    struct jm_point *points = power_of(summary, 500, &timeline);
    assert_in_range(timeline.count, 450, 501);
    size_t spikes = 0, dips = 0;
    for (size_t i = 0; i < timeline.count; i++) {
        const struct jm_column *column = &timeline.items[i];
        assert_near(points[i].max,
                    column->start_ms < 31415000 && 31415000 <= column->last_ms ? 700 : 300, 0);
        spikes += points[i].max == 700;
        dips += points[i].min == 5;
    }
    assert_int_equal(spikes, 1);
    assert_int_equal(dips, 1);
    free(points);
    free(timeline.items);
    jm_summary_close(summary);
}

static void test_merging_keeps_the_mean_weighted_by_time(void **state)
{
    (void)state;
    uint64_t seed = 5;
    struct jm_summary *summary = open_node(1);
    play_power(summary, 0, NAN);
    double joules = 0;
    int64_t time_ms = 0;
    for (int tick = 0; tick < 20000; tick++) {
        int64_t step_ms = 100 + (int64_t)next_random(&seed, 3000);
        double watts = (double)step_ms / 5;
        joules += watts * (double)step_ms / 1000;
        play_power(summary, time_ms += step_ms, watts);
    }
    jm_timeline timeline = {0};
    struct jm_point *points = power_of(summary, 7, &timeline);
    double sum = 0;
    for (size_t i = 0; i < timeline.count; i++)
        sum += (double)points[i].mean * points[i].weight_ms / 1000;
    assert_near(sum, joules, joules * 1e-4);
    free(points);
    free(timeline.items);
    jm_summary_close(summary);
}

static void test_a_hole_is_a_gap_but_a_longer_interval_is_none(void **state)
{
    (void)state;
    struct jm_summary *summary = open_node(1);
    int64_t second = 0;
    for (; second < 30000; second += second < 3600 ? 1 : second < 21600 ? 5 : 10)
        play_power(summary, second * 1000, 300);
    for (second = 40000; second < 50000; second += 10)
        play_power(summary, second * 1000, 300);
    jm_timeline timeline = {0};
    struct jm_point *points = power_of(summary, 1000, &timeline);
    size_t gaps = 0;
    for (size_t i = 0; i < timeline.count; i++) {
        if (points[i].weight_ms > 0)
            continue;
        gaps++;
        assert_int_equal(timeline.items[i].start_ms, 29990000);
        assert_int_equal(timeline.items[i].last_ms, 39990000);
    }
    assert_int_equal(gaps, 1);
    free(points);
    free(timeline.items);
    jm_summary_close(summary);
}

static void test_a_brief_tick_of_a_counter_neither_spikes_nor_is_lost(void **state)
{
    (void)state;
    static const struct {
        int64_t time_ms;
        double cpu_s, cores;
    } ticks[] = {{2, 0.02, NAN}, {1002, 4, 4}, {2002, 6, 2}, {4002, 6.9, 0.5}, {4005, 7, NAN}};
    struct jm_summary *summary = open_node(1);
    for (size_t i = 0; i < JM_COUNT_OF(ticks); i++) {
        play_tick(&summary->sink, ticks[i].time_ms);
        PLAY_HOST_SAMPLE(&summary->sink, {JM_JOB_CPU_TIME, ticks[i].cpu_s});
        play_tick_end(&summary->sink);
    }
    const struct jm_point *track = jm_series_track(summary->series, JM_NONE, JM_JOB_CPU_TIME);
    for (size_t i = 0; i < JM_COUNT_OF(ticks); i++) {
        assert_int_equal(track[i].weight_ms > 0, !isnan(ticks[i].cores));
        if (isnan(ticks[i].cores))
            continue;
        assert_near(track[i].min, ticks[i].cores, 1e-5);
        assert_near(track[i].max, ticks[i].cores, 1e-5);
    }
    jm_summary_close(summary);
}

static void test_more_nodes_get_fewer_columns_each(void **state)
{
    (void)state;
    struct jm_summary *summary = open_node(1000);
    for (int id = 1; id < 8; id++)
        play_gpu(&summary->sink, id, NULL);
    for (int64_t second = 0; second < 3600; second++)
        play_power(summary, second * 1000, 300);
    size_t count;
    const struct jm_column *columns = jm_series_columns(summary->series, &count);
    assert_in_range(count, 20, 60);
    assert_int_equal(columns[count - 1].last_ms, 3599000);
    jm_summary_close(summary);
}

static void test_packing_keeps_round_values_and_missing_ones(void **state)
{
    (void)state;
    static const double values[] = {0, 0.05, 42.5, 100};
    char packed[JM_PACKED_BYTES];
    double step = jm_packing_step(100);
    for (size_t i = 0; i < JM_COUNT_OF(values); i++) {
        jm_pack(packed, 0, values[i], step);
        assert_near(jm_unpack(packed, 0, step), values[i], 1e-9);
    }
    jm_pack(packed, 0, NAN, step);
    assert_true(isnan(jm_unpack(packed, 0, step)));
    jm_pack(packed, 0, 4094, jm_packing_step(4094));
    assert_near(jm_unpack(packed, 0, jm_packing_step(4094)), 4094, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_short_run_keeps_every_sample_at_its_own_time),
        cmocka_unit_test(test_one_spike_and_one_dip_survive_a_long_run),
        cmocka_unit_test(test_merging_keeps_the_mean_weighted_by_time),
        cmocka_unit_test(test_a_hole_is_a_gap_but_a_longer_interval_is_none),
        cmocka_unit_test(test_a_brief_tick_of_a_counter_neither_spikes_nor_is_lost),
        cmocka_unit_test(test_more_nodes_get_fewer_columns_each),
        cmocka_unit_test(test_packing_keeps_round_values_and_missing_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
