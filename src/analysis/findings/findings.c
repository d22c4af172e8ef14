#include "analysis/findings/findings.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/findings/gather.h"
#include "analysis/findings/rules.h"

/* With less than this, only a GPU that is plainly busy can be called healthy. */
static const double LEAST_JUDGED_S = 60, LEAST_JUDGED_TICKS = 6, PLAINLY_BUSY = 0.65;

/* A GPU that worked for less of its time is not called healthy, even if no rule fires. */
static const double HEALTHY_LOAD = 0.5;

/* Rules run in this order. */
static const struct rule {
    const char *id, *title;
    jm_gpu_rule *of_gpu;
    jm_node_rule *of_node;
    jm_job_rule *of_job;
    bool each_differs; /* so that several are told in full */
    bool estimates_cost;
    const char *unless[4]; /* earlier rules that explain the same thing better */
} rules[] = {
    {"hardware_errors", "GPU errors", .of_gpu = jm_rule_hardware_errors,
     .of_node = jm_rule_node_hardware_errors, .each_differs = true},
    {"shared_gpu", "GPU shared with others", .of_gpu = jm_rule_shared_gpu, .each_differs = true},
    {"throttled", "GPU slowed down", .of_gpu = jm_rule_throttled, .estimates_cost = true},
    {"possible_hang", "Possible hang", .of_gpu = jm_rule_possible_hang},
    {"idle_gpu", "GPU not used", .of_gpu = jm_rule_idle_gpu},
    {"idle_start", "Long start-up", .of_gpu = jm_rule_idle_start},
    {"idle_tail", "Idle at the end", .of_gpu = jm_rule_idle_tail},
    {"cpu_bound", "GPU waits for the CPU", .of_gpu = jm_rule_cpu_bound, .estimates_cost = true},
    {"io_bound", "GPU waits for storage", .of_gpu = jm_rule_io_bound, .estimates_cost = true,
     .unless = {"cpu_bound"}},
    {"small_kernels", "Small kernels", .of_gpu = jm_rule_small_kernels, .estimates_cost = true,
     .unless = {"possible_hang"}},
    {"low_utilization", "GPU mostly idle", .of_gpu = jm_rule_low_utilization,
     .estimates_cost = true, .unless = {"io_bound", "cpu_bound"}},
    {"memory_bound", "Limited by GPU memory bandwidth", .of_gpu = jm_rule_memory_bound,
     .unless = {"possible_hang"}},
    {"tensor_unused", "Tensor cores idle", .of_gpu = jm_rule_tensor_unused,
     .unless = {"possible_hang", "memory_bound"}},
    {"outlier_gpu", "GPU unlike its peers", .of_gpu = jm_rule_outlier_gpu, .each_differs = true},
    {"oversized_gpu", "GPU larger than needed", .of_gpu = jm_rule_oversized_gpu,
     .estimates_cost = true, .unless = {"possible_hang"}},
    {"memory_growth", "Memory keeps growing", .of_gpu = jm_rule_gpu_memory_growth,
     .of_node = jm_rule_host_memory_growth},
    {"near_memory_limit", "Memory at its limit", .of_node = jm_rule_near_memory_limit},
    {"over_requested_cpu", "More cores than needed", .of_job = jm_rule_over_requested_cpu,
     .unless = {"cpu_bound", "io_bound"}},
    {"over_requested_memory", "More memory than needed", .of_job = jm_rule_over_requested_memory,
     .unless = {"io_bound", "memory_growth"}},
    {"over_requested_time", "More time than needed", .of_job = jm_rule_over_requested_time},
};

static jm_remark_rule *const remark_rules[] = {jm_remark_power_cap, jm_remark_odd_node_cpu,
                                               jm_remark_odd_node_memory};

_Static_assert(JM_COUNT_OF(rules) <= 32, "each rule needs a bit of `found`");
_Static_assert(JM_COUNT_OF(remark_rules) <= JM_MAX_REMARKS, "each remark needs a place");

struct charges {
    JM_ARRAY(struct jm_charge) list;
    bool out_of_room;
};

const char *jm_finding_id(size_t index)
{
    return index < JM_COUNT_OF(rules) ? rules[index].id : NULL;
}

bool jm_was_found(uint32_t found, const char *id)
{
    for (size_t i = 0; i < JM_COUNT_OF(rules); i++)
        if ((found >> i & 1) && strcmp(rules[i].id, id) == 0)
            return true;
    return false;
}

static bool is_explained(const struct rule *rule, uint32_t found)
{
    for (size_t i = 0; i < JM_COUNT_OF(rule->unless) && rule->unless[i]; i++)
        if (jm_was_found(found, rule->unless[i]))
            return true;
    return false;
}

static struct jm_charge blank_charge(const struct jm_summary *node, const struct jm_gpu *gpu)
{
    return (struct jm_charge){node, gpu, .claim = {.lost_s = NAN, .energy_j = NAN}};
}

static void keep(struct charges *charges, const struct jm_charge *charge)
{
    struct jm_charge *kept = JM_ARRAY_PUSH(&charges->list);
    if (kept)
        *kept = *charge;
    else
        charges->out_of_room = true;
}

static void apply(const struct rule *rule, struct jm_case *the_case, struct charges *charges)
{
    uint32_t bit = UINT32_C(1) << (rule - rules);
    for (size_t i = 0; rule->of_gpu && i < the_case->gpus.count; i++) {
        struct jm_case_gpu *gpu = &the_case->gpus.items[i];
        struct jm_charge charge = blank_charge(gpu->node, gpu->info);
        if (!is_explained(rule, gpu->found) && rule->of_gpu(the_case, gpu, &charge.claim)) {
            /* Power stands in until the energy counter first rises, and may add a little. */
            if (charge.claim.energy_j > gpu->energy_j)
                charge.claim.energy_j = gpu->energy_j;
            gpu->found |= bit;
            keep(charges, &charge);
        }
    }
    for (size_t i = 0; rule->of_node && i < the_case->job->node_count; i++) {
        struct jm_charge charge = blank_charge(the_case->job->nodes[i], NULL);
        if (rule->of_node(the_case, charge.node, &charge.claim))
            keep(charges, &charge);
    }
    struct jm_charge charge = blank_charge(NULL, NULL);
    if (rule->of_job && !is_explained(rule, the_case->found) &&
        rule->of_job(the_case, &charge.claim))
        keep(charges, &charge);
    if (charges->list.count > 0)
        the_case->found |= bit;
}

/* Keeps the findings in order as they come, so that equal stakes stay in the table's order. */
static bool add_finding(const struct rule *rule, const struct jm_job *job, struct charges *charges,
                        struct jm_diagnosis *diagnosis)
{
    struct jm_finding *finding = JM_ARRAY_PUSH(&diagnosis->findings);
    if (!finding)
        return false;
    finding->id = rule->id;
    finding->title = rule->title;
    finding->cost_is_estimate = rule->estimates_cost || jm_job_header(job)->interval_assumed;
    if (!jm_gather(job, charges->list.items, charges->list.count, rule->each_differs ? 3 : 1,
                   finding))
        return false;
    for (; finding > diagnosis->findings.items && finding->stake_s > finding[-1].stake_s;
         finding--) {
        struct jm_finding cheaper = finding[-1];
        finding[-1] = *finding;
        *finding = cheaper;
    }
    return true;
}

static bool apply_rules(struct jm_case *the_case, struct jm_diagnosis *diagnosis)
{
    struct charges charges = {0};
    for (size_t i = 0; i < JM_COUNT_OF(rules) && !charges.out_of_room; i++) {
        charges.list.count = 0;
        apply(&rules[i], the_case, &charges);
        if (charges.list.count > 0 && !add_finding(&rules[i], the_case->job, &charges, diagnosis))
            charges.out_of_room = true;
    }
    free(charges.list.items);
    return !charges.out_of_room;
}

static void split_gpu_time(const struct jm_case *the_case, struct jm_gpu_time *time)
{
    for (size_t i = 0; i < the_case->gpus.count; i++) {
        const struct jm_case_gpu *gpu = &the_case->gpus.items[i];
        if (gpu->runs_work && !gpu->phases.worked)
            time->unused_s += jm_stretch_seconds(&gpu->fold->timeline.whole);
        time->startup_s += jm_stretch_seconds(&gpu->phases.startup);
        time->working_s += jm_stretch_busy_s(&gpu->phases.span);
        time->waiting_s += jm_stretch_waiting_s(&gpu->phases.span);
        time->by_sm_activity |= jm_case_load_is_sm(gpu);
        time->tail_s += jm_stretch_seconds(&gpu->phases.tail);
    }
}

static bool was_mostly_idle(const struct jm_case_gpu *gpu)
{
    const struct jm_stretch *whole = &gpu->fold->timeline.whole;
    return gpu->runs_work && jm_stretch_busy_s(whole) <
                                 jm_case_load_limit(gpu, HEALTHY_LOAD) * jm_stretch_seconds(whole);
}

static bool could_be_judged(const struct jm_case_gpu *gpu)
{
    const struct jm_stretch *span = &gpu->phases.span;
    return span->totals[JM_TOTAL_TICKS] >= LEAST_JUDGED_TICKS &&
           (jm_stretch_seconds(span) >= LEAST_JUDGED_S ||
            (jm_case_load(gpu) >= PLAINLY_BUSY && !was_mostly_idle(gpu)));
}

static bool has_kernel_counters(const struct jm_case_gpu *gpu)
{
    return !isnan(jm_case_busy_mean(gpu, JM_GPU_SM_ACTIVE)) &&
           !isnan(jm_case_busy_mean(gpu, JM_GPU_TENSOR_ACTIVE)) &&
           !isnan(fmax(jm_case_busy_mean(gpu, JM_GPU_DRAM_ACTIVE),
                       jm_case_busy_mean(gpu, JM_GPU_MEM_UTIL)));
}

static void give_verdict(const struct jm_case *the_case, struct jm_diagnosis *diagnosis)
{
    bool seen = false, counted = false, idle = false;
    for (size_t i = 0; i < the_case->gpus.count; i++) {
        const struct jm_case_gpu *gpu = &the_case->gpus.items[i];
        seen |= gpu->fold->timeline.whole.totals[JM_TOTAL_TICKS] > 0;
        counted |= has_kernel_counters(gpu);
        idle |= was_mostly_idle(gpu);
        diagnosis->judged |= could_be_judged(gpu);
    }
    if (diagnosis->judged && idle)
        diagnosis->verdict = "No findings, though a GPU had no work for over half of its time.";
    else if (diagnosis->judged && counted)
        diagnosis->verdict = "No findings: the job looks healthy.";
    else if (diagnosis->judged)
        diagnosis->verdict = "No findings: the job looks healthy, though judging its kernels "
                             "needs SM, tensor and DRAM counters.";
    else if (seen)
        diagnosis->verdict = "No findings, but there is too little GPU work to judge.";
    else if (the_case->gpus.count > 0)
        diagnosis->verdict = "No findings, but without readings of GPU activity most rules "
                             "could not be applied.";
    else if (!the_case->requests.caveat)
        diagnosis->verdict = "No findings: the job's requests fit what it used.";
    else
        diagnosis->verdict = "No findings; there was no GPU work to judge.";
    diagnosis->judged |= the_case->gpus.count == 0 && !the_case->requests.caveat;
}

bool jm_diagnose(const struct jm_job *job, struct jm_diagnosis *diagnosis)
{
    *diagnosis = (struct jm_diagnosis){.verdict = "There was not enough memory to judge the job."};
    struct jm_case the_case;
    bool done = jm_case_open(&the_case, job) && apply_rules(&the_case, diagnosis);
    if (done) {
        split_gpu_time(&the_case, &diagnosis->gpu_time);
        give_verdict(&the_case, diagnosis);
        jm_advise_sbatch(&the_case, diagnosis);
    }
    for (size_t i = 0; done && i < JM_COUNT_OF(remark_rules); i++) {
        struct jm_remark *remark = &diagnosis->remarks[diagnosis->remark_count];
        diagnosis->remark_count += remark_rules[i](&the_case, remark->text, sizeof remark->text);
    }
    jm_case_close(&the_case);
    return done;
}

void jm_diagnosis_free(struct jm_diagnosis *diagnosis)
{
    for (size_t i = 0; i < diagnosis->findings.count; i++)
        free(diagnosis->findings.items[i].gpus.items);
    free(diagnosis->findings.items);
}
