/* GPUs that wait between their first work and their last, and what they wait for. */
#include "analysis/findings/rules.h"
#include "analysis/findings/wait_list.h"

static const double LEAST_SPAN_S = 20, RUNNING_LEAST_SPAN_S = 60, LEAST_SPAN_TICKS = 10;
static const double LONG_PAUSE_S = 60;

/* A known cause is worth naming at a load that would not be remarked on without one. */
static const double LOW_LOAD = 0.3, HELD_BACK_LOAD = 0.65;

/* Where long pauses are part of it, or stacks give the line, any load under half is too low. */
static const double PAUSING_LOAD = 0.5;

/* Of the waiting time. Storage waits are only glimpsed at each tick, so less of them is seen. */
static const double CPU_CAUSE_SHARE = 0.6, STORAGE_CAUSE_SHARE = 0.4;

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

/* With stacks, adds the line at which the GPU waited longest. Returns its activity. */
static enum jm_activity add_place(struct jm_result *result, const struct jm_gpu_facts *gpu)
{
    struct jm_wait wait = jm_longest_wait(gpu, JM_AFTER_STARTUP);
    result->place = wait.place;
    if (wait.activity == JM_ACTIVITY_SERVING)
        jm_add_evidence(result, " The program was waiting for requests.");
    else if (wait.place.file)
        jm_add_evidence(result, " It waited longest at %s.", jm_code_text(&wait.place).text);
    return wait.activity;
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
    add_place(result, gpu);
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
        jm_set_advice(result, "Give the job more cores, and use them (in a training loop, as "
                              "data-loader workers), or do the CPU's part once, ahead of time.");
    } else {
        jm_add_evidence(result, gpu->node->stats[JM_JOB_BUSIEST_THREAD].count
                                    ? "one thread of the job was saturated."
                                    : "the job used just one core, as a saturated thread does.");
        jm_set_advice(result,
                      "Profile the busy thread (py-spy, perf). If it prepares input, spread "
                      "that over more processes (in PyTorch, DataLoader's num_workers); if "
                      "it launches small steps, raise the batch size.");
    }
    add_place(result, gpu);
    if (result->place.file && !all_cores)
        jm_set_advice(result,
                      "Make %s cheaper, move its work to the GPU, or run it in another "
                      "process while the GPU works.",
                      jm_line_text(&result->place).text);
    set_cost(result, gpu, share);
    return true;
}

static void advise_on_idling(struct jm_result *result, enum jm_activity activity, bool pauses)
{
    if (activity == JM_ACTIVITY_SERVING)
        jm_set_advice(result, "Send the server more requests at once, or let it share a GPU.");
    else if (activity == JM_ACTIVITY_COMPILE)
        jm_set_advice(result, "The program keeps compiling: find out why (TORCH_LOGS=recompiles), "
                              "and pad the inputs to a few fixed shapes.");
    else if (result->place.file)
        jm_set_advice(result,
                      "Do the work of %s less often, in the background, or in a job without "
                      "a GPU.",
                      jm_line_text(&result->place).text);
    else if (pauses)
        jm_set_advice(result,
                      "Find out what happens in the pauses, and move it to a job without a GPU; "
                      "if this is interactive work, submit the GPU's part as batch jobs.");
    else
        jm_set_advice(result, "The readings do not show the cause. Give the GPU more at once (a "
                              "larger batch, or more requests), or find what the program does "
                              "between its kernels.");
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
    double limit = (pauses && !mostly_at_work) || gpu->waits ? PAUSING_LOAD : LOW_LOAD;
    if (!is_loaded_below(facts, gpu, limit) || launch_bound)
        return false;
    describe_load(result, gpu);
    if (pauses)
        jm_add_evidence(result, "; the longest pause was %s", jm_duration_text(pause_s).text);
    if (jm_pauses_are_regular(&gpu->fold->pauses.all)) {
        jm_add_evidence(result, "; it paused ");
        jm_describe_pauses(&gpu->fold->pauses.all, result->evidence, sizeof result->evidence);
    }
    jm_add_evidence(result, ".");
    advise_on_idling(result, add_place(result, gpu), pauses);
    set_cost(result, gpu, 1);
    return true;
}
