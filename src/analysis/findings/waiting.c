/* GPUs that wait between their first work and their last, and what they wait for. */
#include "analysis/findings/rules.h"

static const double LEAST_SPAN_S = 20, RUNNING_LEAST_SPAN_S = 60, LEAST_SPAN_TICKS = 10;
static const double LONG_PAUSE_S = 60;

/* A known cause is worth naming at a load that would not be remarked on without one. */
static const double LOW_LOAD = 0.3, HELD_BACK_LOAD = 0.65;

/* Where long pauses are part of it, any load under half is too low. */
static const double PAUSING_LOAD = 0.5;

/* Of the waiting time. Storage waits are only glimpsed at each tick, so less of them is seen. */
static const double CPU_CAUSE_SHARE = 0.6, STORAGE_CAUSE_SHARE = 0.4;

/* A stall that work follows may be a wait for one rank's checkpoint, so it must be longer. */
static const double HANG_S = 120, PASSING_HANG_S = 600, LEAST_HANG_TICKS = 3;

/* A short job that ends in a stall hung, if the stall was much of it. */
static const double SHORT_HANG_S = 20, SHORT_HANG_SHARE = 1.0 / 3;

static bool is_loaded_below(const struct jm_facts *facts, const struct jm_gpu_facts *gpu,
                            double load)
{
    const struct jm_stretch *span = &gpu->phases.span;
    return jm_stretch_seconds(span) >=
               (facts->may_be_running ? RUNNING_LEAST_SPAN_S : LEAST_SPAN_S) &&
           span->totals[JM_TOTAL_TICKS] >= LEAST_SPAN_TICKS &&
           jm_facts_load(gpu) < jm_facts_load_limit(gpu, load);
}

static double share_of_waiting(const struct jm_gpu_facts *gpu, enum jm_total cause)
{
    return fmin(gpu->phases.span.totals[cause] / jm_stretch_waiting_s(&gpu->phases.span), 1);
}

static void describe_load(struct jm_result *result, const struct jm_gpu_facts *gpu)
{
    jm_add_evidence(result,
                    jm_facts_load_is_sm(gpu)
                        ? "had its SMs active for %s of the %s from first to last work"
                        : "was busy for %s of the %s from first to last work",
                    jm_share_text(jm_facts_load(gpu)).text,
                    jm_duration_text(jm_stretch_seconds(&gpu->phases.span)).text);
}

static void set_cost(struct jm_result *result, const struct jm_gpu_facts *gpu, double share)
{
    result->lost_s = share * jm_stretch_waiting_s(&gpu->phases.span);
    result->energy_j = share * jm_stretch_energy_j(&gpu->phases.span, JM_TOTAL_WAIT_ENERGY_J);
}

bool jm_waited_for_cores(const struct jm_facts *facts, const struct jm_gpu_facts *gpu)
{
    return is_loaded_below(facts, gpu, HELD_BACK_LOAD) &&
           share_of_waiting(gpu, JM_TOTAL_WAIT_CORES_S) >= CPU_CAUSE_SHARE;
}

bool jm_rule_io_bound(const struct jm_facts *facts, const struct jm_gpu_facts *gpu,
                      struct jm_result *result)
{
    double share = share_of_waiting(gpu, JM_TOTAL_WAIT_STORAGE_S);
    if (!is_loaded_below(facts, gpu, HELD_BACK_LOAD) || share < STORAGE_CAUSE_SHARE)
        return false;
    describe_load(result, gpu);
    jm_add_evidence(result, "; for %s of its waiting, the job was waiting for storage.",
                    jm_share_text(share).text);
    jm_set_advice(result,
                  "Copy the data to the node's local disk at the start, packed into a few large "
                  "files rather than many small ones.");
    set_cost(result, gpu, share);
    return true;
}

bool jm_rule_cpu_bound(const struct jm_facts *facts, const struct jm_gpu_facts *gpu,
                       struct jm_result *result)
{
    bool all_cores = jm_waited_for_cores(facts, gpu);
    double share =
        share_of_waiting(gpu, all_cores ? JM_TOTAL_WAIT_CORES_S : JM_TOTAL_WAIT_THREAD_S);
    if (!is_loaded_below(facts, gpu, HELD_BACK_LOAD) || share < CPU_CAUSE_SHARE)
        return false;
    describe_load(result, gpu);
    jm_add_evidence(result, "; for %s of its waiting, ", jm_share_text(share).text);
    if (all_cores) {
        double cores = jm_usable_cores(&gpu->node->state.limits);
        jm_add_evidence(result,
                        cores == 1 ? "the job's %g core was saturated."
                                   : "all the job's %g cores were saturated.",
                        cores);
        jm_set_advice(result, "Give the job more cores and as many data-loader workers, or do the "
                              "decoding and preprocessing once, ahead of time.");
    } else {
        jm_add_evidence(result, gpu->node->stats[JM_JOB_BUSIEST_THREAD].count
                                    ? "one thread of the job was saturated."
                                    : "the job used just one core, as a saturated thread does.");
        jm_set_advice(
            result, "Spread the data loading over more processes (in PyTorch, DataLoader's "
                    "num_workers); if that does not help, profile the busy thread (py-spy, perf).");
    }
    set_cost(result, gpu, share);
    return true;
}

bool jm_rule_low_utilization(const struct jm_facts *facts, const struct jm_gpu_facts *gpu,
                             struct jm_result *result)
{
    double pause_s = gpu->phases.longest_pause_s;
    bool pauses = pause_s >= LONG_PAUSE_S;
    bool mostly_at_work =
        gpu->fold->timeline.working_s >= jm_stretch_seconds(&gpu->phases.span) / 2;
    /* Small kernels explain the gaps between them, but not whole ticks without any. */
    bool launch_bound = mostly_at_work && jm_has_fired(gpu->fired, JM_RULE_SMALL_KERNELS);
    double limit = pauses && !mostly_at_work ? PAUSING_LOAD : LOW_LOAD;
    if (!is_loaded_below(facts, gpu, limit) || launch_bound)
        return false;
    describe_load(result, gpu);
    if (pauses)
        jm_add_evidence(result, "; the longest pause was %s", jm_duration_text(pause_s).text);
    jm_add_evidence(result, ".");
    if (pauses)
        jm_set_advice(result,
                      "Find out what happens in the pauses, and move it to a job without a GPU; "
                      "if this is interactive work, submit the GPU's part as batch jobs.");
    else
        jm_set_advice(result, "Time a step with data that is already on the GPU. If that is much "
                              "faster, the input is the limit; if not, raise the batch size.");
    set_cost(result, gpu, 1);
    return true;
}

bool jm_rule_possible_hang(const struct jm_facts *facts, const struct jm_gpu_facts *gpu,
                           struct jm_result *result)
{
    const struct jm_stalls *stalls = &gpu->fold->stalls;
    double short_hang_s =
        fmax(SHORT_HANG_S, SHORT_HANG_SHARE * jm_stretch_seconds(&gpu->phases.span));
    double least_s = facts->may_be_running ? HANG_S : fmin(HANG_S, short_hang_s);
    bool final = stalls->open && jm_period_seconds(&stalls->latest.period) >= least_s;
    const struct jm_stall *stall = final ? &stalls->latest : &stalls->longest;
    struct jm_stretch stretch = jm_stretch_between(&stall->period.before, &stall->period.after);
    double seconds = jm_stretch_seconds(&stretch);
    if (!gpu->runs_work || stretch.totals[JM_TOTAL_TICKS] < LEAST_HANG_TICKS ||
        (!final && seconds < PASSING_HANG_S))
        return false;

    result->lost_s = seconds;
    result->energy_j = jm_stretch_energy_j(&stretch, JM_TOTAL_ENERGY_J);
    jm_add_evidence(
        result,
        "showed %s utilisation for %s, starting %s in, with next to no memory traffic and power "
        "down from %.0f W to %.0f W%s.",
        jm_share_text(jm_stretch_busy_s(&stretch) / seconds).text, jm_duration_text(seconds).text,
        jm_duration_text(fmax(stall->start_s, 0)).text, stall->usual_power_w,
        stretch.totals[JM_TOTAL_ENERGY_J] / stretch.totals[JM_TOTAL_METERED_S],
        final ? "" : "; then work went on");
    if (final && facts->may_be_running && stalls->moving_ticks == 0) {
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
