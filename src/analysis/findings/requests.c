/* What the job asked the scheduler for, against what it used. */
#include "analysis/findings/rules.h"

static const double LEAST_RUN_S = 300, LEAST_SEEN_SHARE = 0.9;

/* A short burst, as in compiling, should not size the whole job. */
static const double CPU_PERCENTILE = 0.9, CPU_HEADROOM = 1.2;
static const double TIME_HEADROOM = 1.25, TIME_STEP_S = 300, TIME_AFTER_KILL = 2;

/* A finding needs what is enough to be this share of the request or less, and a saving that counts.
 */
static const double GENEROUS_SHARE = 0.6;
static const double LEAST_SPARE_CORES = 2, LEAST_SPARE_BYTES = 2 * JM_GIB, LEAST_SPARE_S = 1800;

/* These waste no GPU time, so they rank below whatever does, in this order. */
static const double CPU_STAKE_S = 3e-3, MEMORY_STAKE_S = 2e-3, TIME_STAKE_S = 1e-3;

static double known_limit(int64_t limit)
{
    return limit > 0 ? (double)limit : NAN;
}

static double busy_cores(const struct jm_summary *node)
{
    const struct jm_cpu_level *levels = node->findings.cpu_levels;
    double seconds = 0, below_s = 0, cores = 0;
    for (size_t i = 0; i < JM_CPU_LEVELS; i++)
        seconds += levels[i].seconds;
    for (size_t i = 0; i < JM_CPU_LEVELS && below_s < CPU_PERCENTILE * seconds; i++) {
        below_s += levels[i].seconds;
        cores = levels[i].most_cores;
    }
    return seconds > 0 ? fmax(cores, jm_stats_mean(node->stats, JM_JOB_CPU_TIME)) : NAN;
}

/* Since the allocation began, which may be before the recording did. */
static double elapsed_s(const struct jm_summary *node)
{
    const struct jm_limits *limits = &node->state.limits;
    double before_s = known_limit(limits->time_limit_s) - known_limit(limits->deadline_ms) / 1000;
    return (double)jm_summary_duration_ms(node) / 1000 + fmax(before_s, 0);
}

static const char *caveat_of(const struct jm_case *the_case)
{
    const struct jm_job *job = the_case->job;
    bool clean = the_case->end.reason == JM_END_EXIT && the_case->end.exit_code == 0;
    bool whole = (size_t)jm_job_header(job)->node_count <= job->node_count;
    for (size_t i = 0; i < job->node_count; i++) {
        const struct jm_summary *node = job->nodes[i];
        /* A job that saves its state and leaves on a signal exits with 0 too. */
        clean &= !jm_ran_out_of_memory(node) && !jm_summary_event(node, JM_EVENT_SIGNAL);
        whole &= node->state.limits.requested &&
                 node->findings.seen_s >= LEAST_SEEN_SHARE * the_case->requests.seconds.used;
    }
    if (the_case->end.reason == JM_END_UNKNOWN || the_case->end.reason == JM_END_STOPPED)
        return "The job was not seen to finish, so this run cannot show that less would do.";
    if (!clean)
        return "The job failed or was interrupted, so this run cannot show that less would do.";
    if (jm_job_duration_s(job) < LEAST_RUN_S)
        return "A run of under five minutes is too short to show that less would do.";
    if (!whole)
        return "Only part of the job was recorded, which cannot show that less would do.";
    return NULL;
}

/* Every node gets the same request, so the hungriest decides; one with no figure leaves it open. */
static void add_node(struct jm_request *request, double asked, double used, double enough)
{
    request->asked = fmax(request->asked, asked);
    request->used = isnan(used) ? NAN : JM_MAX(used, request->used);
    request->enough = isnan(enough) ? NAN : JM_MAX(enough, request->enough);
}

void jm_weigh_requests(struct jm_case *the_case)
{
    const struct jm_request none = {.asked = NAN};
    struct jm_requests *requests = &the_case->requests;
    *requests = (struct jm_requests){none, none, none, .tasks = 1};
    for (size_t i = 0; i < the_case->job->node_count; i++) {
        const struct jm_summary *node = the_case->job->nodes[i];
        const struct jm_limits *limits = &node->state.limits;
        struct jm_job alone = jm_job_node(the_case->job, i);
        double tasks = JM_MAX(limits->tasks, 1), cores = busy_cores(node);
        double least_cores = fmax((double)jm_job_gpu_count(&alone), 1);
        double enough_cores = JM_MAX(least_cores, CPU_HEADROOM * cores);
        requests->tasks = JM_MAX(requests->tasks, limits->tasks);
        add_node(&requests->cores, known_limit(limits->millicpus) / 1000, cores,
                 ceil(enough_cores / tasks) * tasks);
        add_node(&requests->bytes, known_limit(limits->memory_bytes), jm_needed_bytes(node),
                 jm_enough_bytes(node));
        double seconds = elapsed_s(node), enough_s = TIME_HEADROOM * seconds;
        if (the_case->end.reason == JM_END_TIME_LIMIT)
            enough_s = TIME_AFTER_KILL * fmin(seconds, known_limit(limits->time_limit_s));
        add_node(&requests->seconds, known_limit(limits->time_limit_s), seconds,
                 ceil(fmax(enough_s, seconds + TIME_STEP_S) / TIME_STEP_S) * TIME_STEP_S);
    }
    requests->caveat = caveat_of(the_case);
}

static bool is_generous(const struct jm_case *the_case, const struct jm_request *request,
                        double least_spare)
{
    return !the_case->requests.caveat && request->enough <= GENEROUS_SHARE * request->asked &&
           request->asked - request->enough >= least_spare;
}

static const char *per_node(const struct jm_case *the_case)
{
    return the_case->job->node_count > 1 ? " a node" : "";
}

bool jm_rule_over_requested_cpu(const struct jm_case *the_case, struct jm_claim *claim)
{
    const struct jm_request *cores = &the_case->requests.cores;
    if (!is_generous(the_case, cores, LEAST_SPARE_CORES))
        return false;
    jm_say(claim, "asked for %g cores%s and used at most %.1f for nine tenths of the time.",
           cores->asked, per_node(the_case), cores->used);
    jm_advise(claim,
              "Ask for %g core%s%s, or set the program's worker or thread count to use the "
              "rest.",
              cores->enough, cores->enough > 1 ? "s" : "", per_node(the_case));
    claim->stake_s = CPU_STAKE_S;
    return true;
}

bool jm_rule_over_requested_memory(const struct jm_case *the_case, struct jm_claim *claim)
{
    const struct jm_request *bytes = &the_case->requests.bytes;
    if (!is_generous(the_case, bytes, LEAST_SPARE_BYTES))
        return false;
    jm_say(claim, "asked for %s of memory%s and used at most %s.", jm_bytes_text(bytes->asked).text,
           per_node(the_case), jm_bytes_text(bytes->used).text);
    jm_advise(claim,
              "Ask for %.0f GiB%s, plus room for any files that the job reads again and "
              "again: smaller requests start sooner.",
              bytes->enough / JM_GIB, per_node(the_case));
    claim->stake_s = MEMORY_STAKE_S;
    return true;
}

bool jm_rule_over_requested_time(const struct jm_case *the_case, struct jm_claim *claim)
{
    const struct jm_request *seconds = &the_case->requests.seconds;
    if (!is_generous(the_case, seconds, LEAST_SPARE_S))
        return false;
    jm_say(claim, "asked for %s and finished in %s.", jm_duration_text(seconds->asked).text,
           jm_duration_text(seconds->used).text);
    jm_advise(claim, "Ask for %s: the scheduler can then fit the job into gaps.",
              jm_duration_text(seconds->enough).text);
    claim->stake_s = TIME_STAKE_S;
    return true;
}
