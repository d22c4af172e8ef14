#include "unit.h"

#include <stdlib.h>

#include "analysis/tensor.h"
#include "base/text.h"
#include "gpu/vendor.h"
#include "play.h"

/* Ten seconds of process 0 on a GPU. */
struct scene {
    const char *card;
    double tensor_pct; /* NAN: no counter */
    double sm_pct;
    bool has_company, company_is_in_job;
    const char *kernel;
    const char *command, *libraries; /* a NULL command: the pid is unknown */
    int company_from_s;
};

static void declare(struct jm_sink *sink, const struct scene *scene)
{
    struct jm_gpu gpu = made_up_gpu(0);
    if (scene->card)
        JM_TEXT_SET(gpu.name, scene->card);
    struct jm_process process = made_up_process(0);
    process.known = process.in_job = scene->command != NULL;
    JM_TEXT_SET(process.name, "");
    JM_TEXT_SET(process.command, scene->command ? scene->command : "");
    JM_TEXT_SET(process.libraries, scene->libraries ? scene->libraries : "");
    struct jm_process company = made_up_process(1);
    company.in_job = scene->company_is_in_job;
    play_header(sink, NULL);
    play_gpu(sink, 0, &gpu);
    play_process(sink, 0, &process);
    play_process(sink, 1, &company);
}

static struct jm_tensor judge(struct scene scene)
{
    struct jm_summary *summary = jm_summary_open();
    struct jm_sink *sink = &summary->sink;
    declare(sink, &scene);
    for (int t = 0; t <= 10; t++) {
        play_tick(sink, t * INT64_C(1000));
        PLAY_GPU_SAMPLE(sink, 0, {JM_GPU_TENSOR_ACTIVE, scene.tensor_pct}, {JM_GPU_SM_CLOCK, 915});
        PLAY_SAMPLE(sink, 0, 0, {JM_GPU_PROCESS_SM_UTIL, scene.sm_pct},
                    {JM_GPU_PROCESS_MEMORY, 4e9});
        if (scene.has_company && t >= scene.company_from_s)
            PLAY_SAMPLE(sink, 0, 1, {JM_GPU_PROCESS_SM_UTIL, 40});
        play_tick_end(sink);
    }
    if (scene.kernel) {
        struct jm_kernel kernel = {.time_ns = 1000000, .calls = 10};
        JM_TEXT_SET(kernel.name, scene.kernel);
        jm_emit(sink, JM_RECORD_KERNEL, &kernel);
    }
    const struct jm_account *account = jm_account_of(&summary->accounts, 0);
    struct jm_tensor tensor = jm_tensor_of(summary, account, jm_account_use(account, 0));
    jm_summary_close(summary);
    return tensor;
}

#define TRAIN "python train.py"
#define GEMM "sm90_xmma_gemm_bf16bf16_bf16f32_f32_tn_n_tilesize128x128x64"

static void test_the_strongest_basis_decides(void **state)
{
    (void)state;
    static const struct {
        struct scene scene;
        const char *verdict, *basis;
    } cases[] = {
        {{"NVIDIA GeForce GTX 1660", NAN, 90, false, false, GEMM, TRAIN}, "no", "hardware"},
        {{NULL, 45, 90, false, false, "add_kernel", "./solver"}, "yes", "counter"},
        {{NULL, 1.9, 90, false, false, NULL, NULL}, "yes", "counter"},
        {{NULL, 0, 90, false, false, NULL, TRAIN}, "no", "counter"},
        {{NULL, NAN, 90, false, false, GEMM, "./solver"}, "yes", "trace"},
        {{NULL, 45, 50, true, false, GEMM, TRAIN}, "yes", "trace"},
        {{NULL, 45, 50, true, false, "ampere_sgemm_128x64_nn", TRAIN}, "no", "trace"},
        {{NULL, NAN, 50, true, true, GEMM, TRAIN}, "likely", "trace"},
        {{NULL, 45, 50, true, false, NULL, TRAIN}, "likely", "shared_counter"},
        {{NULL, 45, 50, true, false, NULL, TRAIN, NULL, 1}, "likely", "shared_counter"},
        {{NULL, 45, 50, true, false, NULL, TRAIN, NULL, 3}, "yes", "counter"},
        {{NULL, 45, 0, true, false, NULL, TRAIN}, "unlikely", "shared_counter"},
        {{NULL, 0, 50, true, false, NULL, TRAIN}, "unlikely", "shared_counter"},
        {{NULL, NAN, 90, false, false, "triton_poi_fused_0", TRAIN}, "likely", "heuristic"},
        {{NULL, NAN, 30, false, false, NULL, "./solver"}, "unlikely", "heuristic"},
        {{NULL, NAN, 0, false, false, NULL, TRAIN}, "unlikely", "heuristic"},
        {{NULL, NAN, 90, false, false, GEMM, NULL}, "unknown", "heuristic"},
    };
    for (size_t i = 0; i < JM_COUNT_OF(cases); i++) {
        struct jm_tensor tensor = judge(cases[i].scene);
        assert_string_equal(jm_tensor_basis_names[tensor.basis], cases[i].basis);
        assert_string_equal(jm_tensor_verdict_names[tensor.verdict], cases[i].verdict);
    }
}

static void test_the_guess_adds_up_its_signals(void **state)
{
    (void)state;
    struct scene scene = {.tensor_pct = NAN, .sm_pct = 60, .command = "./solver"};
    assert_int_equal(judge(scene).score, 20 + 15);
    assert_string_equal(judge(scene).confidence, "Low");
    scene.libraries = "cudart,cublasLt";
    assert_int_equal(judge(scene).score, 20 + 15 + 20);
    assert_string_equal(judge(scene).confidence, "Medium");
    scene.command = "/opt/Python/bin/app -a -b -c --Model x";
    assert_int_equal(judge(scene).score, 100);
    assert_string_equal(judge(scene).confidence, "High");
}

static void test_the_share_of_peak_needs_a_rating_and_a_gpu_to_itself(void **state)
{
    (void)state;
    struct scene scene = {.tensor_pct = 50, .sm_pct = 90, .command = TRAIN};
    assert_near(judge(scene).peak_share_pct, 25, 1e-9);
    scene.has_company = true;
    assert_true(isnan(judge(scene).peak_share_pct));
    scene = (struct scene){.card = "NVIDIA L40", .tensor_pct = 50, .command = TRAIN};
    assert_true(isnan(judge(scene).peak_share_pct));
}

static void test_cards_are_matched_by_whole_words(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        int capability;
        bool lacks;
    } cards[] = {{"Tesla P100-PCIE-16GB", 0, true},
                 {"Quadro M6000", 52, true},
                 {"NVIDIA T1000 8GB", 75, true},
                 {"Tesla T4", 75, false},
                 {"NVIDIA RTX A4000", 86, false},
                 {"Tesla V100-SXM2-32GB", 70, false},
                 {"", 0, false}};
    for (size_t i = 0; i < JM_COUNT_OF(cards); i++) {
        struct jm_gpu gpu = {.vendor = "nvidia", .compute_capability = cards[i].capability};
        JM_TEXT_SET(gpu.name, cards[i].name);
        assert_int_equal(jm_card_of(&gpu).lacks_tensor_cores, cards[i].lacks);
    }
}

static void test_nothing_is_assumed_of_another_vendors_card(void **state)
{
    (void)state;
    struct jm_gpu gpu = {.vendor = "acme", .name = "GTX T4", .compute_capability = 60};
    struct jm_card card = jm_card_of(&gpu);
    assert_false(card.lacks_tensor_cores || card.tensor_fp16_only);
    assert_true(isnan(card.rated_clock_mhz));
}

static void test_kernels_are_told_apart_by_name(void **state)
{
    (void)state;
    static const char *const tensor[] = {
        "volta_h884gemm_128x128_ldg8_nn",
        "ampere_bf16_s16816gemm_bf16_128x128_ldg8_f2f_stages_32x5_tn",
        "sm80_xmma_gemm_f32f32_tf32f32_f32_nn_n", "nvjet_tst_128x256_64x4", "flash_fwd_kernel"};
    static const char *const plain[] = {"volta_sgemm_128x64_nn", "cutlass_80_simt_sgemm_256x128",
                                        "sm80_xmma_gemm_f32f32_f32f32_f32_nn_n_ffma",
                                        "at::native::vectorized_elementwise_kernel",
                                        "gemv2T_kernel"};
    for (size_t i = 0; i < JM_COUNT_OF(tensor); i++) {
        assert_int_equal(jm_kernel_kind_of(tensor[i]), JM_KERNEL_TENSOR);
        assert_int_equal(jm_kernel_kind_of(plain[i]), JM_KERNEL_PLAIN);
    }
    assert_int_equal(jm_kernel_kind_of("gemm_kernel"), JM_KERNEL_OPAQUE);
}

static void test_the_share_counts_kernels_that_are_not_listed(void **state)
{
    (void)state;
    struct jm_kernels kernels = {0};
    for (int i = 0; i < 3000; i++) {
        struct jm_kernel kernel = {.time_ns = 1000000, .calls = 1};
        jm_text_format(kernel.name, sizeof kernel.name, "small_%d", i);
        jm_kernels_add(&kernels, &kernel);
    }
    for (int capture = 0; capture < 2; capture++)
        jm_kernels_add(&kernels, &(struct jm_kernel){capture, 500000000, 7, GEMM});
    assert_near(jm_kernels_share_pct(&kernels, JM_KERNEL_TENSOR), 25, 1e-6);
    assert_in_range(kernels.longest.count, 1, 1000);
    assert_string_equal(kernels.longest.items[0].name, GEMM);
    assert_near(kernels.longest.items[0].calls, 14, 0);
    free(kernels.longest.items);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_strongest_basis_decides),
        cmocka_unit_test(test_the_guess_adds_up_its_signals),
        cmocka_unit_test(test_the_share_of_peak_needs_a_rating_and_a_gpu_to_itself),
        cmocka_unit_test(test_cards_are_matched_by_whole_words),
        cmocka_unit_test(test_nothing_is_assumed_of_another_vendors_card),
        cmocka_unit_test(test_kernels_are_told_apart_by_name),
        cmocka_unit_test(test_the_share_counts_kernels_that_are_not_listed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
