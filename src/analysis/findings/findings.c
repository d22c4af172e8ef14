#include "analysis/findings/findings.h"

#include <assert.h>
#include <stdlib.h>

#include "analysis/findings/rules.h"

/* A GPU with less work than this is judged only if it was plainly busy. */
static const double LEAST_JUDGED_S = 60, LEAST_JUDGED_TICKS = 6, PLAINLY_BUSY = 0.65;

/* A GPU that worked for less of its time is not called healthy, even if no rule fires. */
static const double HEALTHY_LOAD = 0.5;

static const struct jm_rule rules[JM_RULE_COUNT] = {
    [JM_RULE_HARDWARE_ERRORS] = {"hardware_errors", "GPU errors", .of_gpu = jm_rule_hardware_errors,
                                 .of_node = jm_rule_node_hardware_errors, .hits_differ = true},
    [JM_RULE_SHARED_GPU] = {"shared_gpu", "GPU shared with others", .of_gpu = jm_rule_shared_gpu,
                            .hits_differ = true},
    [JM_RULE_THROTTLED] = {"throttled", "GPU slowed down", .of_gpu = jm_rule_throttled,
                           .estimates_cost = true},
    [JM_RULE_POSSIBLE_HANG] = {"possible_hang", "Possible hang", .of_gpu = jm_rule_possible_hang},
    [JM_RULE_IDLE_GPU] = {"idle_gpu", "GPU not used", .of_gpu = jm_rule_idle_gpu},
    [JM_RULE_IDLE_START] = {"idle_start", "Long start-up", .of_gpu = jm_rule_idle_start},
    [JM_RULE_IDLE_TAIL] = {"idle_tail", "Idle at the end", .of_gpu = jm_rule_idle_tail},
    [JM_RULE_CPU_BOUND] = {"cpu_bound", "GPU waits for the CPU", .of_gpu = jm_rule_cpu_bound,
                           .estimates_cost = true},
    [JM_RULE_IO_BOUND] = {"io_bound", "GPU waits for storage", .of_gpu = jm_rule_io_bound,
                          .estimates_cost = true, .unless = JM_RULE_BIT(JM_RULE_CPU_BOUND)},
    [JM_RULE_SMALL_KERNELS] = {"small_kernels", "Small kernels", .of_gpu = jm_rule_small_kernels,
                               .estimates_cost = true,
                               .unless = JM_RULE_BIT(JM_RULE_POSSIBLE_HANG)},
    [JM_RULE_LOW_UTILIZATION] = {"low_utilization", "GPU mostly idle",
                                 .of_gpu = jm_rule_low_utilization, .estimates_cost = true,
                                 .unless = JM_RULE_BIT(JM_RULE_IO_BOUND) |
                                           JM_RULE_BIT(JM_RULE_CPU_BOUND)},
    [JM_RULE_MEMORY_BOUND] = {"memory_bound", "Limited by GPU memory bandwidth",
                              .of_gpu = jm_rule_memory_bound,
                              .unless = JM_RULE_BIT(JM_RULE_POSSIBLE_HANG)},
    [JM_RULE_TENSOR_UNUSED] = {"tensor_unused", "Tensor cores idle",
                               .of_gpu = jm_rule_tensor_unused,
                               .unless = JM_RULE_BIT(JM_RULE_POSSIBLE_HANG) |
                                         JM_RULE_BIT(JM_RULE_MEMORY_BOUND)},
    [JM_RULE_OUTLIER_GPU] = {"outlier_gpu", "GPU unlike its peers", .of_gpu = jm_rule_outlier_gpu,
                             .hits_differ = true},
    [JM_RULE_OVERSIZED_GPU] = {"oversized_gpu", "GPU larger than needed",
                               .of_gpu = jm_rule_oversized_gpu, .estimates_cost = true,
                               .unless = JM_RULE_BIT(JM_RULE_POSSIBLE_HANG)},
    [JM_RULE_MEMORY_GROWTH] = {"memory_growth", "Memory keeps growing",
                               .of_gpu = jm_rule_gpu_memory_growth,
                               .of_node = jm_rule_host_memory_growth},
    [JM_RULE_NEAR_MEMORY_LIMIT] = {"near_memory_limit", "Memory at its limit",
                                   .of_gpu = jm_rule_gpu_memory_full,
                                   .of_node = jm_rule_near_memory_limit},
    [JM_RULE_OVER_REQUESTED_CPU] = {"over_requested_cpu", "More cores than needed",
                                    .of_job = jm_rule_over_requested_cpu,
                                    .unless = JM_RULE_BIT(JM_RULE_CPU_BOUND) |
                                              JM_RULE_BIT(JM_RULE_IO_BOUND)},
    [JM_RULE_OVER_REQUESTED_MEMORY] = {"over_requested_memory", "More memory than needed",
                                       .of_job = jm_rule_over_requested_memory,
                                       .unless = JM_RULE_BIT(JM_RULE_IO_BOUND) |
                                                 JM_RULE_BIT(JM_RULE_MEMORY_GROWTH)},
    [JM_RULE_OVER_REQUESTED_TIME] = {"over_requested_time", "More time than needed",
                                     .of_job = jm_rule_over_requested_time},
};

static jm_remark_rule *const remark_rules[] = {jm_remark_power_cap, jm_remark_odd_node_cpu,
                                               jm_remark_odd_node_memory};

_Static_assert(JM_COUNT_OF(remark_rules) <= JM_MAX_REMARKS, "each remark needs a place");

const char *jm_finding_id(size_t index)
{
    return index < JM_COUNT_OF(rules) ? rules[index].id : NULL;
}

/* Keeps the findings sorted by impact. Those of equal impact stay in the order of their rules. */
static bool add_finding(enum jm_rule_id id, const struct jm_job *job, struct jm_hits *hits,
                        struct jm_diagnosis *diagnosis)
{
    const struct jm_rule *rule = &rules[id];
    struct jm_finding *finding = JM_ARRAY_PUSH(&diagnosis->findings);
    if (!finding)
        return false;
    finding->rule = id;
    finding->id = rule->id;
    finding->title = rule->title;
    finding->cost_is_estimate = rule->estimates_cost || jm_job_header(job)->interval_assumed;
    if (!jm_merge_hits(job, hits, rule->hits_differ ? 3 : 1, finding))
        return false;
    for (; finding > diagnosis->findings.items && finding->impact_s > finding[-1].impact_s;
         finding--) {
        struct jm_finding cheaper = finding[-1];
        finding[-1] = *finding;
        *finding = cheaper;
    }
    return true;
}

static bool apply_rules(struct jm_facts *facts, struct jm_diagnosis *diagnosis)
{
    struct jm_hits hits = {0};
    bool has_room = true;
    for (enum jm_rule_id id = 0; id < JM_RULE_COUNT && has_room; id++) {
        assert(rules[id].id);
        has_room = jm_apply_rule(&rules[id], id, facts, &hits);
        if (has_room && hits.list.count > 0)
            has_room = add_finding(id, facts->job, &hits, diagnosis);
    }
    free(hits.list.items);
    return has_room;
}

static void split_gpu_time(const struct jm_facts *facts, struct jm_gpu_time *time)
{
    for (size_t i = 0; i < facts->gpus.count; i++) {
        const struct jm_gpu_facts *gpu = &facts->gpus.items[i];
        if (gpu->runs_work && !gpu->phases.worked)
            time->unused_s += jm_stretch_seconds(&gpu->fold->timeline.whole);
        time->startup_s += jm_stretch_seconds(&gpu->phases.startup);
        time->working_s += jm_stretch_busy_s(&gpu->phases.span);
        time->waiting_s += jm_stretch_waiting_s(&gpu->phases.span);
        time->by_sm_activity |= jm_facts_load_is_sm(gpu);
        time->tail_s += jm_stretch_seconds(&gpu->phases.tail);
    }
}

static bool was_mostly_idle(const struct jm_gpu_facts *gpu)
{
    const struct jm_stretch *whole = &gpu->fold->timeline.whole;
    double healthy_s = jm_facts_load_limit(gpu, HEALTHY_LOAD) * jm_stretch_seconds(whole);
    return gpu->runs_work && jm_stretch_busy_s(whole) < healthy_s;
}

static bool could_be_judged(const struct jm_gpu_facts *gpu)
{
    const struct jm_stretch *span = &gpu->phases.span;
    bool long_enough = jm_stretch_seconds(span) >= LEAST_JUDGED_S;
    bool plainly_busy = jm_facts_load(gpu) >= PLAINLY_BUSY && !was_mostly_idle(gpu);
    return span->totals[JM_TOTAL_TICKS] >= LEAST_JUDGED_TICKS && (long_enough || plainly_busy);
}

static bool has_kernel_counters(const struct jm_gpu_facts *gpu)
{
    return !isnan(jm_facts_busy_mean(gpu, JM_GPU_SM_ACTIVE)) &&
           !isnan(jm_facts_busy_mean(gpu, JM_GPU_TENSOR_ACTIVE)) &&
           !isnan(fmax(jm_facts_busy_mean(gpu, JM_GPU_DRAM_ACTIVE),
                       jm_facts_busy_mean(gpu, JM_GPU_MEM_UTIL)));
}

static void give_verdict(const struct jm_facts *facts, struct jm_diagnosis *diagnosis)
{
    bool seen = false, has_counters = false, idle = false;
    for (size_t i = 0; i < facts->gpus.count; i++) {
        const struct jm_gpu_facts *gpu = &facts->gpus.items[i];
        seen |= gpu->fold->timeline.whole.totals[JM_TOTAL_TICKS] > 0;
        has_counters |= has_kernel_counters(gpu);
        idle |= was_mostly_idle(gpu);
        diagnosis->judged |= could_be_judged(gpu);
    }
    if (diagnosis->judged && idle)
        diagnosis->verdict = "No findings, though a GPU had no work for over half of its time.";
    else if (diagnosis->judged && has_counters)
        diagnosis->verdict = "No findings: the job looks healthy.";
    else if (diagnosis->judged)
        diagnosis->verdict = "No findings: the job looks healthy, though judging its kernels "
                             "needs SM, tensor and DRAM counters.";
    else if (seen)
        diagnosis->verdict = "No findings, but there is too little GPU work to judge.";
    else if (facts->gpus.count > 0)
        diagnosis->verdict = "No findings, but without readings of GPU activity most rules "
                             "could not be applied.";
    else if (jm_job_unattributed_count(facts->job) > 0)
        diagnosis->verdict =
            "No findings, because the GPU work could not be attributed to the job.";
    else if (!facts->requests.caveat)
        diagnosis->verdict = "No findings: the job's requests fit what it used.";
    else
        diagnosis->verdict = "No findings; there was no GPU work to judge.";
    diagnosis->judged |= facts->gpus.count == 0 && !facts->requests.caveat;
}

bool jm_diagnose(const struct jm_job *job, struct jm_diagnosis *diagnosis)
{
    *diagnosis = (struct jm_diagnosis){.verdict = "There was not enough memory to judge the job."};
    struct jm_facts facts;
    bool done = jm_facts_open(&facts, job) && jm_compare_peers(&facts);
    if (done) {
        jm_measure_requests(&facts);
        done = apply_rules(&facts, diagnosis);
    }
    if (done) {
        split_gpu_time(&facts, &diagnosis->gpu_time);
        give_verdict(&facts, diagnosis);
        jm_advise_requests(&facts, diagnosis);
    }
    for (size_t i = 0; done && i < JM_COUNT_OF(remark_rules); i++) {
        struct jm_remark *remark = &diagnosis->remarks[diagnosis->remark_count];
        diagnosis->remark_count += remark_rules[i](&facts, remark->text, sizeof remark->text);
    }
    jm_facts_close(&facts);
    return done;
}

void jm_diagnosis_free(struct jm_diagnosis *diagnosis)
{
    for (size_t i = 0; i < diagnosis->findings.count; i++)
        free(diagnosis->findings.items[i].gpus.items);
    free(diagnosis->findings.items);
}
