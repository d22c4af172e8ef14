/* A job that has stopped making progress: with spinning GPUs, or silently. */
#include "analysis/findings/rules.h"
#include "analysis/job_marks.h"
#include <float.h>

static const double HANG_S = 120;
static const int LEAST_HANG_TICKS = 3;
/* A short job that ends in a stall hung, if the stall was much of it. */
static const double SHORT_HANG_S = 20, SHORT_HANG_SHARE = 1.0 / 3;
/* A hung job stirs once more as it is killed, or as its collectives time out. */
static const double TEARDOWN_S = 90;
static const double SAME_MOMENT_SHARE = 0.1; /* of the hang's length */

/* How long a stall must be, if no work follows it, in a job or a span of that length. */
static double final_hang_s(const struct jm_facts *facts, double whole_s)
{
    int64_t chosen_ms = jm_job_header(facts->job)->hang_after_ms;
    if (chosen_ms)
        return (double)chosen_ms / 1000;
    bool ended_well = facts->end.reason == JM_END_EXIT && facts->end.exit_code == 0;
    if (facts->may_be_running || (ended_well && facts->has_stacks))
        return HANG_S;
    return fmin(HANG_S, fmax(SHORT_HANG_S, SHORT_HANG_SHARE * whole_s));
}

const struct jm_standstill *jm_standstill_of(const struct jm_hang *hang,
                                             const struct jm_summary *node)
{
    const struct jm_standstills *standstills = &node->findings.standstills;
    bool has_current = standstills->current.ticks >= LEAST_HANG_TICKS;
    /* When a job is killed, one node may still stand while another has stirred. */
    bool takes_past =
        hang->is_past && (standstills->past.ticks > standstills->current.ticks || !has_current);
    return takes_past ? &standstills->past : &standstills->current;
}

static double unix_s(const struct jm_summary *node, double time_s)
{
    return (double)node->state.header.start_unix_ms / 1000 + time_s;
}

/* The part of the nodes' standstills that they share. */
static struct jm_hang common_standstill(const struct jm_facts *facts, bool is_past)
{
    struct jm_hang hang = {.seconds = INFINITY, .is_past = is_past};
    double start_s = -INFINITY, end_s = INFINITY;
    bool waits = false;
    hang.goes_on = facts->may_be_running && !is_past;
    for (size_t i = 0; i < facts->job->node_count; i++) {
        const struct jm_summary *node = facts->job->nodes[i];
        const struct jm_standstill *still = jm_standstill_of(&hang, node);
        if (still->ticks < LEAST_HANG_TICKS)
            return (struct jm_hang){0};
        waits |= still->waits_for_something;
        hang.seconds = fmin(hang.seconds, jm_standstill_seconds(still));
        hang.work_followed |=
            still->work_followed ||
            (double)jm_summary_duration_ms(node) / 1000 - still->end_s > TEARDOWN_S;
        start_s = fmax(start_s, unix_s(node, still->start_s));
        end_s = fmin(end_s, unix_s(node, still->end_s));
    }
    bool at_one_time = !is_past || end_s - start_s >= hang.seconds / 2;
    hang.work_followed |= is_past && facts->may_be_running;
    return waits && at_one_time ? hang : (struct jm_hang){0};
}

static struct jm_hang find_standstill(const struct jm_facts *facts)
{
    /* Without every node, the others may be at work that this one rightly waits for. */
    const struct jm_header *header = jm_job_header(facts->job);
    bool counts_work = jm_job_next_mark(facts->job, &(struct jm_job_mark){.kind = JM_MARK_COUNT});
    if ((!facts->has_stacks && !counts_work) ||
        (facts->may_be_running && header->node_count > (int)facts->job->node_count))
        return (struct jm_hang){0};
    for (int is_past = 0; is_past <= 1; is_past++) {
        struct jm_hang hang = common_standstill(facts, is_past);
        double least_s = hang.work_followed ? jm_passing_hang_s(header)
                                            : final_hang_s(facts, jm_job_duration_s(facts->job));
        if (hang.seconds >= least_s)
            return hang;
    }
    return (struct jm_hang){0};
}

/* Stacks can show that a rank was saving or computing while the GPU spun, waiting for it. */
static bool waited_for_work(const struct jm_facts *facts, const struct jm_gpu_facts *gpu,
                            const struct jm_stall *stall)
{
    double midway_s = unix_s(gpu->node, stall->start_s + jm_period_seconds(&stall->period) / 2);
    for (size_t i = 0; i < facts->job->node_count; i++) {
        const struct jm_summary *node = facts->job->nodes[i];
        double work_s = node->findings.standstills.host_work_s;
        if (work_s > 0 && unix_s(node, work_s) > midway_s)
            return true;
    }
    return false;
}

static bool is_final_stall(const struct jm_facts *facts, const struct jm_gpu_facts *gpu)
{
    const struct jm_stalls *stalls = &gpu->fold->stalls;
    return stalls->open && jm_period_seconds(&stalls->latest.period) >=
                               final_hang_s(facts, jm_stretch_seconds(&gpu->phases.span));
}

/* By one GPU's readings alone: full utilisation, with collapsed power and traffic. Or NULL. */
static const struct jm_stall *find_stall(const struct jm_facts *facts,
                                         const struct jm_gpu_facts *gpu)
{
    bool is_final = is_final_stall(facts, gpu);
    const struct jm_stall *stall =
        is_final ? &gpu->fold->stalls.latest : &gpu->fold->stalls.longest;
    struct jm_stretch stretch = jm_stretch_between(&stall->period.before, &stall->period.after);
    bool long_enough =
        is_final || jm_stretch_seconds(&stretch) >= jm_passing_hang_s(jm_job_header(facts->job));
    bool lacks_nodes = facts->has_stacks && facts->may_be_running &&
                       jm_job_header(facts->job)->node_count > (int)facts->job->node_count;
    bool is_hang = gpu->runs_work && stretch.totals[JM_TOTAL_TICKS] >= LEAST_HANG_TICKS &&
                   long_enough && !lacks_nodes && !waited_for_work(facts, gpu, stall);
    return is_hang ? stall : NULL;
}

static bool is_in_standstill(const struct jm_facts *facts, const struct jm_gpu_facts *gpu)
{
    const struct jm_standstill *still = jm_standstill_of(&facts->hang, gpu->node);
    bool was_left_out = !gpu->phases.worked && facts->longest_work_s > 0 && !gpu->rank;
    return gpu->runs_work && !was_left_out && (size_t)gpu->info->id < still->gpus.count;
}

/* Without stacks, a GPU that fell idle just as another began to spin is part of the same hang. */
static void add_idle_partners(struct jm_facts *facts, const struct jm_gpu_facts *spinning)
{
    double spun_s = jm_stretch_seconds(&spinning->fold->timeline.whole) -
                    jm_stretch_seconds(&spinning->hung.before);
    for (size_t i = 0; i < facts->gpus.count; i++) {
        struct jm_gpu_facts *gpu = &facts->gpus.items[i];
        const struct jm_stretch *whole = &gpu->fold->timeline.whole, *tail = &gpu->phases.tail;
        if (jm_gpu_hung(facts, gpu) || !gpu->phases.worked ||
            fabs(jm_stretch_seconds(tail) - spun_s) > SAME_MOMENT_SHARE * spun_s)
            continue;
        gpu->hung = (struct jm_period){jm_stretch_between(tail, whole), *whole};
        gpu->fell_idle_in_hang = true;
    }
}

void jm_find_hangs(struct jm_facts *facts)
{
    const struct jm_gpu_facts *spinning = NULL;
    facts->hang = find_standstill(facts);
    for (size_t i = 0; i < facts->gpus.count; i++) {
        struct jm_gpu_facts *gpu = &facts->gpus.items[i];
        const struct jm_stall *stall = facts->hang.seconds > 0 ? NULL : find_stall(facts, gpu);
        if (stall && is_final_stall(facts, gpu))
            spinning = gpu;
        if (stall)
            gpu->hung = stall->period;
        else if (facts->hang.seconds > 0 && is_in_standstill(facts, gpu))
            gpu->hung = jm_standstill_of(&facts->hang, gpu->node)->gpus.items[gpu->info->id];
    }
    if (spinning)
        add_idle_partners(facts, spinning);
}

static bool stall_goes_on(const struct jm_facts *facts, const struct jm_gpu_facts *gpu)
{
    return facts->may_be_running && jm_gpu_hung(facts, gpu) && is_final_stall(facts, gpu) &&
           gpu->fold->stalls.moving_ticks == 0;
}

double jm_hung_for_s(const struct jm_facts *facts)
{
    if (facts->hang.seconds > 0)
        return facts->hang.goes_on ? facts->hang.seconds : 0;
    double longest_s = 0;
    for (size_t i = 0; i < facts->gpus.count; i++)
        if (stall_goes_on(facts, &facts->gpus.items[i]))
            longest_s = fmax(longest_s, jm_period_seconds(&facts->gpus.items[i].hung));
    return longest_s;
}

bool jm_gpu_hung(const struct jm_facts *facts, const struct jm_gpu_facts *gpu)
{
    (void)facts;
    return jm_period_seconds(&gpu->hung) > 0;
}

/* The one GPU that fell idle while the others spun, or NULL. */
static const struct jm_gpu_facts *lone_idle_gpu(const struct jm_facts *facts)
{
    const struct jm_gpu_facts *lone = NULL;
    for (size_t i = 0; i < facts->gpus.count; i++) {
        if (!facts->gpus.items[i].fell_idle_in_hang)
            continue;
        if (lone)
            return NULL;
        lone = &facts->gpus.items[i];
    }
    return lone;
}

static void name_idle_gpu(const struct jm_facts *facts, struct jm_result *result)
{
    /* A spinning GPU is most often a victim, so it is not the place to look. */
    const struct jm_gpu_facts *idle = lone_idle_gpu(facts);
    result->has_no_place = !idle;
    if (!idle)
        return;
    result->place = (struct jm_place){.node = idle->node, .gpu = idle->info};
    jm_add_evidence(result,
                    " GPU %s%s%s fell idle at that moment, so its rank is the likely cause.",
                    jm_gpu_label(idle->info).text, facts->job->node_count > 1 ? " on " : "",
                    facts->job->node_count > 1 ? idle->node->state.header.node : "");
}

bool jm_rule_spinning_gpu(const struct jm_facts *facts, const struct jm_gpu_facts *gpu,
                          struct jm_result *result)
{
    const struct jm_stall *stall = facts->hang.seconds > 0 ? NULL : find_stall(facts, gpu);
    if (!stall && !gpu->fell_idle_in_hang)
        return false;
    struct jm_stretch stretch = jm_stretch_between(&gpu->hung.before, &gpu->hung.after);
    double seconds = jm_stretch_seconds(&stretch);
    result->lost_s = seconds;
    result->energy_j = jm_stretch_energy_j(&stretch, JM_TOTAL_ENERGY_J);
    /* With next to no impact of its own, it is only named after the GPUs that spun. */
    if (!stall) {
        result->impact_s = DBL_MIN;
        return true;
    }
    double start_s = fmax(stall->start_s, 0);
    result->span = (struct jm_when){gpu->node, start_s, start_s + seconds};
    jm_add_evidence(
        result,
        "showed %s utilisation for %s, starting %s in, with next to no memory traffic and power "
        "down from %.0f W to %.0f W%s.",
        jm_share_text(jm_stretch_busy_s(&stretch) / seconds).text, jm_duration_text(seconds).text,
        jm_duration_text(jm_job_time_s(facts->job, gpu->node, start_s)).text, stall->usual_power_w,
        stretch.totals[JM_TOTAL_ENERGY_J] / stretch.totals[JM_TOTAL_METERED_S],
        is_final_stall(facts, gpu) ? "" : "; then work went on");
    name_idle_gpu(facts, result);
    result->is_urgent = stall_goes_on(facts, gpu);
    if (result->is_urgent) {
        jm_set_advice(result,
                      "See whether the job's output still advances. If not, take each rank's "
                      "stack (py-spy dump, gdb -p) and cancel it: a collective is likely stuck.");
        result->impact_s = jm_facts_gpu_time_s(facts);
    } else {
        jm_set_advice(result,
                      "Look in the job's output for a rank that failed or fell behind at that "
                      "time, and set a timeout on collectives so that a hang ends the job.");
    }
    return true;
}

bool jm_rule_standstill(const struct jm_facts *facts, struct jm_result *result)
{
    if (facts->hang.seconds == 0)
        return false;
    result->lost_s = result->energy_j = facts->gpus.count ? 0 : NAN;
    for (size_t i = 0; i < facts->gpus.count; i++) {
        const struct jm_period *hung = &facts->gpus.items[i].hung;
        struct jm_stretch stretch = jm_stretch_between(&hung->before, &hung->after);
        result->lost_s += jm_stretch_seconds(&stretch);
        result->energy_j += jm_stretch_energy_j(&stretch, JM_TOTAL_ENERGY_J);
    }
    const struct jm_summary *node = facts->job->nodes[0];
    const struct jm_standstill *still = jm_standstill_of(&facts->hang, node);
    result->span = (struct jm_when){node, fmax(still->start_s, 0), still->end_s};
    result->is_urgent = facts->hang.goes_on;
    result->impact_s = facts->hang.work_followed ? 0 : jm_facts_gpu_time_s(facts);
    jm_describe_standstill(facts, result);
    return true;
}
