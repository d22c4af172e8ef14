/* The #SBATCH lines for next time. A run that cannot show that less would do only ever asks more.
 */
#include "analysis/findings/rules.h"

static struct jm_sbatch_line *add_line(struct jm_diagnosis *diagnosis)
{
    return &diagnosis->sbatch[diagnosis->sbatch_count++];
}

static bool is_worth_a_line(const struct jm_case *the_case, double asked, double advised)
{
    return the_case->requests.caveat ? advised > asked : !isnan(advised - asked);
}

static void advise_gpus(const struct jm_case *the_case, struct jm_diagnosis *diagnosis)
{
    size_t held = 0, needed = 0, most_held = 0, most_needed = 0;
    for (size_t i = 0; i < the_case->gpus.count; i++) {
        const struct jm_case_gpu *gpu = &the_case->gpus.items[i];
        /* Each site has its own names for MIG slices. */
        if (!gpu->runs_work || gpu->info->parent != JM_NONE)
            return;
        if (i > 0 && gpu->node != gpu[-1].node)
            held = needed = 0;
        held++;
        needed += !jm_was_found(gpu->found, "idle_gpu");
        most_held = JM_MAX(most_held, held);
        most_needed = JM_MAX(most_needed, needed);
    }
    if (the_case->requests.caveat || most_needed == 0 || most_needed == most_held)
        return;
    struct jm_sbatch_line *line = add_line(diagnosis);
    jm_append(line->option, sizeof line->option, "--gpus-per-node=%zu", most_needed);
    jm_append(line->reason, sizeof line->reason, "used %zu of %zu", most_needed, most_held);
}

static double advised_cores(const struct jm_case *the_case)
{
    const struct jm_request *cores = &the_case->requests.cores;
    for (size_t i = 0; i < the_case->gpus.count; i++) {
        const struct jm_case_gpu *gpu = &the_case->gpus.items[i];
        int node_cpus = gpu->node->state.limits.node_cpus;
        if (jm_waited_for_cores(the_case, gpu) && node_cpus > cores->asked)
            return fmin(2 * cores->asked, node_cpus);
    }
    /* The cure for a starved GPU is more workers, which need the spare cores. */
    if (jm_was_found(the_case->found, "cpu_bound") || jm_was_found(the_case->found, "io_bound"))
        return cores->asked;
    return JM_MIN(cores->asked, cores->enough);
}

static void advise_cores(const struct jm_case *the_case, struct jm_diagnosis *diagnosis)
{
    const struct jm_requests *requests = &the_case->requests;
    double advised = advised_cores(the_case);
    if (isnan(requests->cores.used) || !is_worth_a_line(the_case, requests->cores.asked, advised))
        return;
    struct jm_sbatch_line *line = add_line(diagnosis);
    jm_append(line->option, sizeof line->option, "--cpus-per-task=%.0f",
              fmax(floor(advised / requests->tasks), 1));
    jm_append(line->reason, sizeof line->reason, "used %.1f of %g cores; for %d task%s a node",
              requests->cores.used, requests->cores.asked, requests->tasks,
              requests->tasks > 1 ? "s" : "");
}

static void advise_memory(const struct jm_case *the_case, struct jm_diagnosis *diagnosis)
{
    const struct jm_request *bytes = &the_case->requests.bytes;
    bool tight = jm_was_found(the_case->found, "near_memory_limit");
    /* Spare memory caches files for a job that waits for them, and a leak will take it. */
    bool spoken_for =
        jm_was_found(the_case->found, "io_bound") || jm_was_found(the_case->found, "memory_growth");
    bool keep = !tight && (bytes->enough > bytes->asked || (spoken_for && !isnan(bytes->enough)));
    double advised = keep ? bytes->asked : bytes->enough;
    if (!is_worth_a_line(the_case, bytes->asked, advised))
        return;
    struct jm_sbatch_line *line = add_line(diagnosis);
    bool whole_gib = fmod(advised, JM_GIB) == 0;
    jm_append(line->option, sizeof line->option, "--mem=%.0f%s",
              ceil(advised / JM_GIB * (whole_gib ? 1 : 1024)), whole_gib ? "G" : "M");
    if (the_case->end.reason == JM_END_OOM || isnan(bytes->used))
        jm_append(line->reason, sizeof line->reason, "%s ran out; the need is not known",
                  jm_bytes_text(bytes->asked).text);
    else
        jm_append(line->reason, sizeof line->reason, "peak %s of %s",
                  jm_bytes_text(bytes->used).text, jm_bytes_text(bytes->asked).text);
}

static void advise_time(const struct jm_case *the_case, struct jm_diagnosis *diagnosis)
{
    const struct jm_request *seconds = &the_case->requests.seconds;
    bool ran_out = the_case->end.reason == JM_END_TIME_LIMIT;
    /* More time is no cure for a job that had stopped working. */
    bool stuck = jm_was_found(the_case->found, "possible_hang") ||
                 jm_was_found(the_case->found, "idle_tail");
    if (isnan(seconds->asked) || (the_case->requests.caveat && (!ran_out || stuck)))
        return;
    struct jm_sbatch_line *line = add_line(diagnosis);
    long long minutes = llround(seconds->enough / 60), days = minutes / (24 * 60);
    jm_append(line->option, sizeof line->option, "--time=");
    if (days > 0)
        jm_append(line->option, sizeof line->option, "%lld-", days);
    jm_append(line->option, sizeof line->option, "%02lld:%02lld:00", minutes / 60 % 24,
              minutes % 60);
    if (ran_out)
        jm_append(line->reason, sizeof line->reason, "%s ran out; the need is not known",
                  jm_duration_text(seconds->asked).text);
    else
        jm_append(line->reason, sizeof line->reason, "took %s of %s",
                  jm_duration_text(seconds->used).text, jm_duration_text(seconds->asked).text);
}

void jm_advise_sbatch(const struct jm_case *the_case, struct jm_diagnosis *diagnosis)
{
    for (size_t i = 0; i < the_case->job->node_count; i++)
        if (!the_case->job->nodes[i]->state.limits.requested)
            return;
    diagnosis->sbatch_caveat = the_case->requests.caveat;
    advise_gpus(the_case, diagnosis);
    advise_cores(the_case, diagnosis);
    advise_memory(the_case, diagnosis);
    advise_time(the_case, diagnosis);
}
