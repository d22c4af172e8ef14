#include "unit.h"

#include "analysis/accounting.h"
#include "play.h"

#define GIB (1024.0 * 1024 * 1024)

/* A process that is not on the GPU, among SM shares. */
#define AWAY (-1.0)

static int open_summary(void **state)
{
    struct jm_summary *summary = *state = jm_summary_open();
    play_header(&summary->sink, NULL);
    play_gpu(&summary->sink, 0, NULL);
    play_process(&summary->sink, 0, NULL);
    play_process(&summary->sink, 1, NULL);
    return 0;
}

static int close_summary(void **state)
{
    jm_summary_close(*state);
    return 0;
}

/* The GPU draws 100 W, and counts one ECC error a second. */
static void play_second(struct jm_summary *summary, int t, double util, double sm_0, double sm_1)
{
    struct jm_sink *sink = &summary->sink;
    play_tick(sink, t * INT64_C(1000));
    PLAY_GPU_SAMPLE(sink, 0, {JM_GPU_UTIL, util}, {JM_GPU_ENERGY, 7000 + 100 * t},
                    {JM_GPU_ECC_SINGLE_BIT, 500 + t});
    const double sm[] = {sm_0, sm_1};
    for (int process = 0; process < 2; process++)
        if (sm[process] != AWAY)
            PLAY_SAMPLE(sink, 0, process, {JM_GPU_PROCESS_SM_UTIL, sm[process]},
                        {JM_GPU_PROCESS_MEMORY, t * GIB});
    play_tick_end(sink);
}

static const struct jm_gpu_use *use_of(const struct jm_summary *summary, int process, int gpu)
{
    return jm_account_use(jm_account_of(&summary->accounts, process), gpu);
}

static void test_a_lone_process_has_the_gpu_only_while_it_is_there(void **state)
{
    struct jm_summary *summary = *state;
    for (int t = 0; t <= 20; t++)
        play_second(summary, t, t > 5 && t <= 10 ? 80 : 0, t > 5 && t <= 10 ? 70 : AWAY, AWAY);
    const struct jm_gpu_use *use = use_of(summary, 0, 0);
    int64_t end_ms;
    assert_true(jm_use_end_ms(jm_account_of(&summary->accounts, 0), use, &end_ms));
    assert_int_equal(use->start_ms, 5000);
    assert_int_equal(end_ms, 11000);
    assert_false(use->shared);
    assert_near(jm_use_energy_j(use), 600, 1e-6);
    assert_near(jm_unattributed_energy_j(summary, 0), 1400, 1e-6);
    assert_near(jm_stats_mean(use->stats, JM_GPU_PROCESS_SM_UTIL), 70, 1e-9);
    assert_near(jm_use_peak_memory_bytes(use), 10 * GIB, 0);
    assert_near(jm_use_device(summary, use, JM_GPU_UTIL), 80, 1e-9);
    assert_near(jm_use_device(summary, use, JM_GPU_ECC_SINGLE_BIT), 6, 0);
    assert_true(isnan(jm_use_device(summary, use, JM_GPU_PCIE_REPLAYS)));
}

static void test_a_rise_that_the_last_reading_lacks_is_not_counted(void **state)
{
    struct jm_summary *summary = *state;
    for (int t = 0; t <= 10; t++)
        play_second(summary, t, 80, t > 5 ? 70 : AWAY, AWAY);
    /* The process has left, and this reading has no ECC counter. */
    play_tick(&summary->sink, 11000);
    PLAY_GPU_SAMPLE(&summary->sink, 0, {JM_GPU_UTIL, 0});
    play_tick_end(&summary->sink);
    const struct jm_gpu_use *use = use_of(summary, 0, 0);
    assert_false(use->active);
    assert_near(jm_use_device(summary, use, JM_GPU_ECC_SINGLE_BIT), 5, 0);
}

static void test_figures_are_there_while_the_process_runs(void **state)
{
    struct jm_summary *summary = *state;
    for (int t = 0; t <= 10; t++)
        play_second(summary, t, t > 4 ? 60 : 0, t > 4 ? 60 : AWAY, AWAY);
    const struct jm_gpu_use *use = use_of(summary, 0, 0);
    int64_t end_ms;
    assert_false(jm_use_end_ms(jm_account_of(&summary->accounts, 0), use, &end_ms));
    assert_near(jm_use_device(summary, use, JM_GPU_UTIL), 60, 1e-9);
    assert_near(jm_use_device(summary, use, JM_GPU_ECC_SINGLE_BIT), 6, 0);
}

static void test_sharers_pay_by_sm_share_tick_by_tick(void **state)
{
    struct jm_summary *summary = *state;
    for (int t = 0; t <= 20; t++)
        play_second(summary, t, 80, t <= 10 ? 60 : 0, t <= 10 ? 20 : 5);
    assert_near(jm_use_energy_j(use_of(summary, 0, 0)), 750, 1e-6);
    assert_near(jm_use_energy_j(use_of(summary, 1, 0)), 1250, 1e-6);
    assert_true(use_of(summary, 0, 0)->shared);
}

static void test_idle_sharers_leave_the_energy_to_nobody(void **state)
{
    struct jm_summary *summary = *state;
    for (int t = 0; t <= 10; t++)
        play_second(summary, t, 0, 0, 0);
    assert_near(jm_use_energy_j(use_of(summary, 0, 0)), 0, 0);
    assert_near(jm_unattributed_energy_j(summary, 0), 1000, 1e-6);
}

static void test_sharers_pay_evenly_where_the_driver_gives_no_shares(void **state)
{
    struct jm_summary *summary = *state;
    for (int t = 0; t <= 10; t++)
        play_second(summary, t, 90, NAN, NAN);
    assert_near(jm_use_energy_j(use_of(summary, 1, 0)), 500, 1e-6);
}

static void test_one_after_the_other_is_not_sharing(void **state)
{
    struct jm_summary *summary = *state;
    for (int t = 0; t <= 10; t++)
        play_second(summary, t, 90, t <= 4 ? 90 : AWAY, t <= 4 ? AWAY : 90);
    assert_false(use_of(summary, 0, 0)->shared || use_of(summary, 1, 0)->shared);
    assert_near(jm_use_energy_j(use_of(summary, 1, 0)), 600, 1e-6);
}

static void test_a_newcomer_does_not_pay_for_a_gap(void **state)
{
    struct jm_summary *summary = *state;
    play_second(summary, 0, 0, AWAY, AWAY);
    for (int t = 1; t < 9; t++) {
        play_tick(&summary->sink, t * INT64_C(1000));
        play_tick_end(&summary->sink);
    }
    play_second(summary, 9, 90, 90, AWAY);
    assert_near(jm_use_energy_j(use_of(summary, 0, 0)), 100, 1e-6);
    assert_near(jm_unattributed_energy_j(summary, 0), 800, 1e-6);
}

static void test_only_xids_of_its_time_and_gpu_are_listed(void **state)
{
    struct jm_summary *summary = *state;
    for (int t = 0; t <= 20; t++)
        play_second(summary, t, 90, t > 5 && t <= 10 ? 90 : AWAY, AWAY);
    const int64_t xids[][3] = {{2000, 0, 13}, {7000, 1, 31}, {10500, 0, 48}, {15000, 0, 79}};
    for (size_t i = 0; i < JM_COUNT_OF(xids); i++)
        jm_emit_event(&summary->sink, xids[i][0], JM_EVENT_XID, (int)xids[i][1], xids[i][2], "");
    const struct jm_account *account = jm_account_of(&summary->accounts, 0);
    size_t cursor = 0;
    assert_int_equal(jm_use_next_xid(summary, account, use_of(summary, 0, 0), &cursor)->code, 48);
    assert_null(jm_use_next_xid(summary, account, use_of(summary, 0, 0), &cursor));
}

static void declare_instance(struct jm_summary *summary, int id, int board, int64_t gib)
{
    struct jm_gpu instance = made_up_gpu(id);
    instance.parent = board;
    instance.memory_bytes = gib << 30;
    play_gpu(&summary->sink, id, &instance);
}

static void test_a_mig_instance_pays_for_its_part_of_the_board(void **state)
{
    struct jm_summary *summary = *state;
    declare_instance(summary, 1, 0, 20);
    for (int t = 0; t <= 10; t++) {
        play_tick(&summary->sink, t * INT64_C(1000));
        PLAY_GPU_SAMPLE(&summary->sink, 0, {JM_GPU_POWER, 400}, {JM_GPU_SM_CLOCK, 1500});
        PLAY_GPU_SAMPLE(&summary->sink, 1, {JM_GPU_MEM_USED, GIB});
        PLAY_SAMPLE(&summary->sink, 1, 0, {JM_GPU_PROCESS_MEMORY, GIB});
        play_tick_end(&summary->sink);
    }
    assert_true(use_of(summary, 0, 1)->shared);
    assert_near(jm_use_energy_j(use_of(summary, 0, 1)), 1000, 1e-6);
    assert_near(jm_use_device(summary, use_of(summary, 0, 1), JM_GPU_SM_CLOCK), 1500, 1e-9);
}

static void test_of_many_processes_the_most_significant_are_kept(void **state)
{
    struct jm_summary *summary = *state;
    summary->accounts.wanted_pid = made_up_process(5000).pid;
    play_second(summary, 0, 90, 90, AWAY);
    play_process_end(&summary->sink, 0, 0);
    for (int id = 2; id < 20000; id++) {
        play_process(&summary->sink, id, NULL);
        play_tick(&summary->sink, id);
        PLAY_PROCESS_SAMPLE(&summary->sink, id,
                            {JM_PROCESS_CPU_TIME, id == 9000 ? 50 : id != 5000});
        play_process_end(&summary->sink, id, id);
        play_tick_end(&summary->sink);
        assert_in_range(summary->accounts.list.count, 0, 2 * JM_MAX_ACCOUNTS);
    }
    jm_summary_finish(summary);
    assert_int_equal((int64_t)summary->accounts.list.count + summary->accounts.left_out, 20000);
    const int kept[] = {0, 5000, 9000};
    for (size_t i = 0; i < JM_COUNT_OF(kept); i++)
        assert_non_null(jm_account_of(&summary->accounts, kept[i]));
}

static void test_the_largest_process_is_kept_among_many_that_took_more_cpu(void **state)
{
    struct jm_summary *summary = *state;
    for (int id = 2; id < 2000; id++) {
        play_process(&summary->sink, id, NULL);
        play_tick(&summary->sink, id);
        PLAY_PROCESS_SAMPLE(&summary->sink, id, {JM_PROCESS_CPU_TIME, id == 900 ? 1 : 7200},
                            {JM_PROCESS_RSS, id == 900 ? 20 * GIB : GIB});
        play_process_end(&summary->sink, id, id);
        play_tick_end(&summary->sink);
    }
    jm_summary_finish(summary);
    assert_true(summary->accounts.left_out > 1000);
    assert_non_null(jm_account_of(&summary->accounts, 900));
}

static double sometimes_missing(uint64_t *seed, double number)
{
    return next_random(seed, 8) == 0 ? NAN : number;
}

/* Two boards, of which the second is split in two, and six processes that come and go. */
static void play_random_run(struct jm_summary *summary, uint64_t *seed, int ticks)
{
    struct jm_sink *sink = &summary->sink;
    int processes[6] = {0};
    int next_process = 0;
    double counters[2] = {0};
    int64_t time_ms = 0;
    for (int tick = 0; tick < ticks; tick++) {
        play_tick(sink, time_ms += (int64_t)next_random(seed, tick % 97 ? 2000 : 90000));
        for (int gpu = 0; gpu < 4; gpu++) {
            double *counter = &counters[gpu > 0];
            *counter = next_random(seed, 100) ? *counter + (double)next_random(seed, 400) : 0;
            if (next_random(seed, 10))
                PLAY_GPU_SAMPLE(sink, gpu, {JM_GPU_ENERGY, sometimes_missing(seed, *counter)},
                                {JM_GPU_POWER, sometimes_missing(seed, 300)},
                                {JM_GPU_UTIL, sometimes_missing(seed, 50.0 * (tick % 3))});
        }
        for (size_t i = 0; i < JM_COUNT_OF(processes); i++) {
            if (!processes[i] || !next_random(seed, 5)) {
                play_process_end(sink, processes[i], time_ms);
                play_process(sink, processes[i] = ++next_process, NULL);
            }
            for (uint64_t rows = next_random(seed, 3); rows > 0; rows--)
                PLAY_SAMPLE(sink, (int)next_random(seed, 4), processes[i],
                            {JM_GPU_PROCESS_SM_UTIL,
                             sometimes_missing(seed, 25.0 * (double)next_random(seed, 5))});
        }
        play_tick_end(sink);
    }
}

static double energy_of_listed_processes(const struct jm_summary *summary, int board)
{
    double joules = 0;
    for (size_t i = 0; i < summary->accounts.list.count; i++) {
        const struct jm_account *account = summary->accounts.list.items[i];
        for (size_t u = 0; u < account->uses.count; u++) {
            const struct jm_gpu_use *use = &account->uses.items[u];
            assert_true(use->energy_j >= 0);
            joules += (use->gpu > 0) == board ? use->energy_j : 0;
        }
    }
    return joules;
}

static void test_the_parts_always_add_up_to_the_board(void **state)
{
    (void)state;
    for (uint64_t round = 1; round <= 60; round++) {
        uint64_t seed = round;
        struct jm_summary *summary = jm_summary_open();
        play_header(&summary->sink, NULL);
        play_gpu(&summary->sink, 0, NULL);
        play_gpu(&summary->sink, 1, NULL);
        declare_instance(summary, 2, 1, 40);
        declare_instance(summary, 3, 1, (int64_t)next_random(&seed, 60));
        bool crowded = round % 10 == 0;
        play_random_run(summary, &seed, crowded ? 1500 : 100);
        assert_int_equal(summary->accounts.left_out > 0, crowded);
        for (int board = 0; board < 2; board++) {
            double total_j = jm_energy_joules(&summary->gpus.items[board].energy);
            double listed_j = energy_of_listed_processes(summary, board);
            assert_true(listed_j > 0);
            assert_near(listed_j + jm_left_out_energy_j(summary, board) +
                            jm_unattributed_energy_j(summary, board),
                        total_j, total_j * 1e-9);
        }
        jm_summary_close(summary);
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, open_summary, close_summary)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_a_lone_process_has_the_gpu_only_while_it_is_there),
        TEST(test_figures_are_there_while_the_process_runs),
        TEST(test_sharers_pay_by_sm_share_tick_by_tick),
        TEST(test_idle_sharers_leave_the_energy_to_nobody),
        TEST(test_sharers_pay_evenly_where_the_driver_gives_no_shares),
        TEST(test_one_after_the_other_is_not_sharing),
        TEST(test_a_newcomer_does_not_pay_for_a_gap),
        TEST(test_only_xids_of_its_time_and_gpu_are_listed),
        TEST(test_a_mig_instance_pays_for_its_part_of_the_board),
        TEST(test_of_many_processes_the_most_significant_are_kept),
        TEST(test_the_largest_process_is_kept_among_many_that_took_more_cpu),
        TEST(test_the_parts_always_add_up_to_the_board),
        TEST(test_a_rise_that_the_last_reading_lacks_is_not_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
