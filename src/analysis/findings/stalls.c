/* GPUs that wait for input or for checkpoints, as the stacks show, or else the pauses. */
#include "analysis/findings/rules.h"
#include "analysis/findings/wait_list.h"

/* Shares of the time from a GPU's first work on. */
static const double SLOW_INPUT_SHARE = 0.15, SLOW_CHECKPOINT_SHARE = 0.1,
                    ONE_CHECKPOINT_SHARE = 0.25;
static const double LEAST_LOST_S = 3, RUNNING_LEAST_SPAN_S = 60;
static const double BUSY_WORKER_CORES = 0.6, SATURATED = 0.85;
static const int MANY_RESTARTS = 3;

static double since_first_work_s(const struct jm_facts *facts, const struct jm_gpu_facts *gpu)
{
    double seconds = jm_stretch_seconds(&gpu->phases.span) + jm_stretch_seconds(&gpu->phases.tail);
    bool is_too_early = facts->may_be_running && seconds < RUNNING_LEAST_SPAN_S;
    return gpu->phases.worked && !is_too_early ? seconds : NAN;
}

static void describe_wait(struct jm_result *result, const struct jm_gpu_facts *gpu,
                          const struct jm_wait *wait, const char *for_what, double whole_s)
{
    jm_add_evidence(result, "waited for %s for %s%s of the %s since its first work, at %s",
                    for_what, jm_bounds_meet(wait->idle) ? "" : "up to ",
                    jm_share_text(wait->idle.max_s / whole_s).text, jm_duration_text(whole_s).text,
                    jm_code_text(&wait->place).text);
    result->place = wait->place;
    result->lost_s = wait->idle.max_s;
    double waiting_s = jm_stretch_waiting_s(&gpu->phases.span);
    result->energy_j = fmin(wait->idle.max_s / waiting_s, 1) *
                       jm_stretch_energy_j(&gpu->phases.span, JM_TOTAL_WAIT_ENERGY_J);
}

static double cores_for_each_gpu(const struct jm_facts *facts, const struct jm_gpu_facts *gpu)
{
    double gpus = 0;
    for (size_t i = 0; i < facts->gpus.count; i++)
        gpus += facts->gpus.items[i].node == gpu->node && facts->gpus.items[i].phases.worked;
    return jm_usable_cores(&gpu->node->state.limits) / gpus;
}

/* One core is left for the process that drives the GPU. */
static double room_for_workers(const struct jm_facts *facts, const struct jm_gpu_facts *gpu)
{
    const double most_that_help = 16;
    return fmin(floor(cores_for_each_gpu(facts, gpu)) - 1, most_that_help);
}

static void explain_no_workers(const struct jm_facts *facts, const struct jm_gpu_facts *gpu,
                               struct jm_result *result)
{
    double room = room_for_workers(facts, gpu);
    jm_add_evidence(result, ". The loader has no workers, so it fetches between the steps.");
    if (room >= 1)
        jm_set_advice(result,
                      "Give the DataLoader workers: the job's cores allow num_workers=%.0f.", room);
    else
        jm_set_advice(result, "Give the job more cores, and the DataLoader as many workers "
                              "(num_workers).");
}

static void explain_workers(const struct jm_facts *facts, const struct jm_gpu_facts *gpu,
                            struct jm_result *result)
{
    struct jm_job node = {&facts->job->nodes[gpu->node_at], 1};
    struct jm_place worker = jm_worker_place(&node);
    int workers = gpu->rank->input.workers;
    double worker_cores = jm_mean_of(gpu->node->findings.stacks.worker_cores);
    double room = room_for_workers(facts, gpu);
    bool cores_are_full = jm_stretch_cores(&gpu->phases.span) >=
                          SATURATED * jm_usable_cores(&gpu->node->state.limits);
    bool workers_wait = worker_cores < BUSY_WORKER_CORES && !cores_are_full;
    struct jm_place_text where =
        worker.file ? jm_line_text(&worker) : (struct jm_place_text){"the dataset"};

    if (workers == 1)
        jm_add_evidence(result, ". Its one worker does not keep up");
    else if (workers > 1)
        jm_add_evidence(result, ". Its %d workers do not keep up", workers);
    else
        jm_add_evidence(result, ". Its workers do not keep up");
    if (worker.file)
        jm_add_evidence(result, ", mostly %s at %s", workers_wait ? "waiting" : "computing",
                        jm_code_text(&worker).text);
    jm_add_evidence(result, ".");

    if (workers_wait)
        jm_set_advice(result,
                      "The workers mostly wait, so more of them help even without more cores: "
                      "raise num_workers. If %s reads files, copy them to the node's local disk.",
                      where.text);
    else if (workers > 0 && room > workers && !cores_are_full)
        jm_set_advice(result,
                      "Raise the DataLoader's num_workers from %d to %.0f, which the job's "
                      "cores allow.",
                      workers, room);
    else
        jm_set_advice(result,
                      "Make %s cheaper, or do its work once, ahead of time. More workers help only "
                      "if the job gets more cores.",
                      where.text);
}

bool jm_rule_slow_input(const struct jm_facts *facts, const struct jm_gpu_facts *gpu,
                        struct jm_result *result)
{
    struct jm_wait wait = jm_gpu_wait_in(gpu, JM_ACTIVITY_DATA, JM_AFTER_STARTUP);
    double whole_s = since_first_work_s(facts, gpu);
    if (!gpu->rank || wait.idle.max_s < LEAST_LOST_S ||
        !(wait.idle.max_s >= SLOW_INPUT_SHARE * whole_s))
        return false;
    describe_wait(result, gpu, &wait, "data", whole_s);

    const struct jm_input_time *input = &gpu->rank->input;
    if (input->fetching_s > input->waiting_s + input->restarting_s) {
        explain_no_workers(facts, gpu, result);
    } else if (input->restarts >= 2 && input->restarting_s > input->waiting_s) {
        jm_add_evidence(result, ". Most of that went on starting the loader's workers again.");
        jm_set_advice(result, "Keep the workers between epochs: make the DataLoader once, with "
                              "persistent_workers=True.");
    } else if (input->waiting_s > 0) {
        explain_workers(facts, gpu, result);
        if (JM_MAX(input->restarts, input->generations) >= MANY_RESTARTS)
            jm_append(result->advice, sizeof result->advice,
                      " They are also started again each epoch: set persistent_workers=True.");
    } else {
        jm_add_evidence(result, ".");
        jm_set_advice(result, "Prepare the next batches in the background while the GPU works.");
    }
    return true;
}

static bool describe_writing_pauses(const struct jm_gpu_facts *gpu, double whole_s,
                                    struct jm_result *result)
{
    const struct jm_pause_tally *pauses = &gpu->fold->pauses.writing;
    if (!jm_pauses_are_regular(pauses) || !(pauses->seconds >= SLOW_CHECKPOINT_SHARE * whole_s))
        return false;
    jm_add_evidence(result, "paused ");
    jm_describe_pauses(pauses, result->evidence, sizeof result->evidence);
    jm_add_evidence(result, ", each with a %s write: probably checkpoints.",
                    jm_bytes_text(pauses->written_bytes / (double)pauses->count).text);
    result->lost_s = pauses->seconds;
    return true;
}

static bool describe_checkpoints(const struct jm_gpu_facts *gpu, double whole_s,
                                 struct jm_result *result)
{
    struct jm_wait wait = jm_gpu_wait_in(gpu, JM_ACTIVITY_CHECKPOINT, JM_AFTER_STARTUP);
    /* The one save at the end cannot be made less often. */
    double tail_s = wait.stalls > 1 ? 0 : jm_stretch_seconds(&gpu->phases.tail);
    double least_share = wait.stalls == 1 ? ONE_CHECKPOINT_SHARE : SLOW_CHECKPOINT_SHARE;
    if (wait.idle.max_s < LEAST_LOST_S || !(wait.idle.max_s - tail_s >= least_share * whole_s))
        return false;
    describe_wait(result, gpu, &wait, "checkpoints", whole_s);
    if (wait.stalls > 1 && jm_bounds_meet(wait.idle))
        jm_add_evidence(result, ", %d times for %s", (int)wait.stalls,
                        jm_duration_text(wait.each_stall_s).text);
    jm_add_evidence(result, ".");
    return true;
}

bool jm_rule_slow_checkpoints(const struct jm_facts *facts, const struct jm_gpu_facts *gpu,
                              struct jm_result *result)
{
    double whole_s = since_first_work_s(facts, gpu);
    struct jm_wait longest = jm_longest_wait(gpu, JM_AFTER_STARTUP);
    /* A script may write its checkpoints by a call that jobmeter does not know. */
    bool stacks_say_otherwise = longest.activity != JM_ACTIVITY_OTHER;
    if (!describe_checkpoints(gpu, whole_s, result)) {
        if (stacks_say_otherwise || !describe_writing_pauses(gpu, whole_s, result))
            return false;
        result->place = longest.place;
    }
    jm_set_advice(result, "Save less often, if the job can afford to lose more work when it fails. "
                          "Or save in the background (in PyTorch, torch.distributed.checkpoint."
                          "async_save).");
    return true;
}
