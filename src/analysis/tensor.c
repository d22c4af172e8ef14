#include "analysis/tensor.h"

#include <math.h>
#include <string.h>

#include "analysis/accounting.h"
#include "gpu/vendor.h"

const char *const jm_tensor_verdict_names[] = {
    [JM_TENSOR_UNKNOWN] = "unknown", [JM_TENSOR_YES] = "yes",           [JM_TENSOR_NO] = "no",
    [JM_TENSOR_LIKELY] = "likely",   [JM_TENSOR_UNLIKELY] = "unlikely",
};

const char *const jm_tensor_basis_names[] = {
    [JM_BASIS_HARDWARE] = "hardware",   [JM_BASIS_COUNTER] = "counter",
    [JM_BASIS_TRACE] = "trace",         [JM_BASIS_SHARED_COUNTER] = "shared_counter",
    [JM_BASIS_HEURISTIC] = "heuristic",
};

/* To say "no", the counter must have been read for this much of the process's time. */
#define ENOUGH_COVERAGE 0.5
/*
 * Another process's work can show in the counter before the driver lists that process. So on a GPU
 * that was ever shared, "yes" takes this many active readings.
 */
#define ENOUGH_READINGS 3
/* A capture cannot say "no" when more of its kernel time than this is in opaque kernels. */
#define OPAQUE_PCT 1.0

static double peak_share_pct(const struct jm_summary *summary, int gpu,
                             const struct jm_stat *tensor_mhz)
{
    const struct jm_gpu *board = &summary->state.gpus.items[jm_summary_board(summary, gpu)].info;
    if (tensor_mhz->weight_ms <= 0)
        return NAN;
    return jm_in_units(JM_GPU_TENSOR_ACTIVE, tensor_mhz->sum / tensor_mhz->weight_ms) /
           jm_card_of(board).rated_clock_mhz;
}

double jm_gpu_tensor_peak_share_pct(const struct jm_summary *summary, int gpu)
{
    return peak_share_pct(summary, gpu, &summary->gpus.items[gpu].tensor_mhz);
}

struct question {
    const struct jm_summary *summary;
    const struct jm_account *account;
    const struct jm_gpu_use *use;
    const struct jm_gpu *gpu;
};

static bool mentions(const char *text, const char *const *words)
{
    while (*words && !strcasestr(text, *words))
        words++;
    return *words;
}

/* The process's own, or else that of a device which it had to itself. */
static double utilisation_pct(const struct question *question)
{
    double own_pct = jm_use_own_mean(question->use, JM_GPU_PROCESS_SM_UTIL);
    if (!isnan(own_pct) || question->use->shared)
        return own_pct;
    return jm_use_device(question->summary, question->use, JM_GPU_UTIL);
}

static int heuristic_score(const struct question *question)
{
    static const char *const frameworks[] = {"python",   "torch", "tensorflow", "triton",
                                             "tensorrt", "jax",   "vllm",       NULL};
    static const char *const workloads[] = {"train", "inference",   "model",  "bert",
                                            "gpt",   "transformer", "resnet", NULL};
    const char *const *libraries = jm_gpu_vendor_of(question->gpu)->tensor_libraries;
    const struct jm_process *process = &question->account->info;
    double util_pct = utilisation_pct(question);
    int score =
        30 * (mentions(process->name, frameworks) || mentions(process->command, frameworks));
    score += 25 * mentions(process->command, workloads);
    score += 10 * ((util_pct > 20) + (util_pct > 50) + (util_pct > 80));
    score += 15 * (jm_use_peak_memory_bytes(question->use) > 1000.0 * 1024 * 1024);
    score += 20 * mentions(process->libraries, libraries);
    return JM_MIN(score, 100);
}

/* These are asked in turn, until one gives a verdict other than JM_TENSOR_UNKNOWN. */

static enum jm_tensor_verdict ask_hardware(const struct question *question)
{
    return jm_card_of(question->gpu).lacks_tensor_cores ? JM_TENSOR_NO : JM_TENSOR_UNKNOWN;
}

static enum jm_tensor_verdict ask_counter(const struct question *question)
{
    const struct jm_gpu_use *use = question->use;
    if (use->tensor_alone.active_count > 0) {
        bool enough =
            use->tensor_shared.time_ms == 0 || use->tensor_alone.active_count >= ENOUGH_READINGS;
        return enough ? JM_TENSOR_YES : JM_TENSOR_UNKNOWN;
    }
    bool covered = use->tensor_alone.time_ms >= ENOUGH_COVERAGE * use->time_ms;
    return covered && use->tensor_shared.active_count == 0 ? JM_TENSOR_NO : JM_TENSOR_UNKNOWN;
}

/* A capture covers the whole job, and does not say which process or GPU ran a kernel. */
static enum jm_tensor_verdict ask_trace(const struct question *question)
{
    const struct jm_kernels *kernels = &question->summary->kernels;
    if (!question->account->info.in_job || jm_kernels_time_s(kernels) <= 0)
        return JM_TENSOR_UNKNOWN;
    if (kernels->time_s[JM_KERNEL_TENSOR] > 0)
        return question->summary->accounts.gpu_users_of_job == 1 ? JM_TENSOR_YES : JM_TENSOR_LIKELY;
    bool too_opaque = jm_kernels_share_pct(kernels, JM_KERNEL_OPAQUE) > OPAQUE_PCT;
    return too_opaque ? JM_TENSOR_UNKNOWN : JM_TENSOR_NO;
}

static enum jm_tensor_verdict ask_shared_counter(const struct question *question)
{
    const struct jm_gpu_use *use = question->use;
    if (use->tensor_alone.active_count + use->tensor_shared.active_count > 0)
        return JM_TENSOR_LIKELY;
    bool covered =
        use->tensor_alone.time_ms + use->tensor_shared.time_ms >= ENOUGH_COVERAGE * use->time_ms;
    return covered ? JM_TENSOR_UNLIKELY : JM_TENSOR_UNKNOWN;
}

enum {
    MEDIUM_ABOVE = 40,
    HIGH_ABOVE = 70
};

static enum jm_tensor_verdict guess(const struct question *question)
{
    bool has_clues = *jm_gpu_vendor_of(question->gpu)->tensor_libraries;
    if (!question->account->info.known || !has_clues)
        return JM_TENSOR_UNKNOWN;
    bool never_worked = utilisation_pct(question) == 0 &&
                        !(jm_use_device(question->summary, question->use, JM_GPU_UTIL) > 0);
    bool likely = heuristic_score(question) > MEDIUM_ABOVE && !never_worked;
    return likely ? JM_TENSOR_LIKELY : JM_TENSOR_UNLIKELY;
}

struct jm_tensor jm_tensor_of(const struct jm_summary *summary, const struct jm_account *account,
                              const struct jm_gpu_use *use)
{
    static enum jm_tensor_verdict (*const ask[])(const struct question *) = {
        [JM_BASIS_HARDWARE] = ask_hardware, [JM_BASIS_COUNTER] = ask_counter,
        [JM_BASIS_TRACE] = ask_trace,       [JM_BASIS_SHARED_COUNTER] = ask_shared_counter,
        [JM_BASIS_HEURISTIC] = guess,
    };
    static const char *const confidences[] = {"Low", "Medium", "High"};
    const struct question question = {summary, account, use,
                                      &summary->state.gpus.items[use->gpu].info};
    const struct jm_tensor_readings *alone = &use->tensor_alone;
    struct jm_tensor tensor = {
        .score = heuristic_score(&question),
        .active_pct = alone->time_ms > 0 ? alone->sum / alone->time_ms : NAN,
        .peak_share_pct = peak_share_pct(summary, use->gpu, &use->tensor_mhz),
    };
    tensor.confidence = confidences[(tensor.score > MEDIUM_ABOVE) + (tensor.score > HIGH_ABOVE)];
    while ((tensor.verdict = ask[tensor.basis](&question)) == JM_TENSOR_UNKNOWN &&
           tensor.basis != JM_BASIS_HEURISTIC)
        tensor.basis++;
    return tensor;
}
