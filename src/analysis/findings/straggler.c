/* One rank that is slower than the others, which all wait for it at each step. */
#include <string.h>

#include "analysis/findings/rules.h"
#include "analysis/findings/wait_list.h"

/* By this share of the time a straggler differs from the others. */
static const double LEAST_GAP = 0.2;
static const double LEAST_IN_STEP_S = 5, RUNNING_LEAST_IN_STEP_S = 60, LEAST_SPAN_S = 20;
static const double BUSY_LOAD = 0.85, SAME_WORK_TOLERANCE = 0.2;

struct straggler {
    struct jm_place place;
    double own, peers; /* shares of the time */
    double seconds;
    enum jm_activity activity;
    bool by_stacks;
};

static double own_share(const struct jm_rank *rank)
{
    double own_s = 0;
    for (size_t i = 0; i < rank->own.count; i++)
        own_s += rank->own.items[i].seconds;
    return own_s / rank->in_step_s;
}

static double sync_share(const struct jm_rank *rank)
{
    return rank->in_sync_s / rank->in_step_s;
}

static bool works_in_step(const struct jm_facts *facts, const struct jm_rank *rank)
{
    return rank->distributed &&
           rank->in_step_s >= (facts->may_be_running ? RUNNING_LEAST_IN_STEP_S : LEAST_IN_STEP_S);
}

static struct jm_wait own_time_at(const struct jm_job_rank *at, size_t index)
{
    const struct jm_spot_time *time = &at->rank->own.items[index];
    const struct jm_spot *spot = &at->node->findings.stacks.spots.list.items[time->spot];
    return (struct jm_wait){.activity = spot->activity,
                            .place = jm_place_of_rank(at->node, at->rank, spot->place),
                            .idle.max_s = time->seconds};
}

/* The line at which it spent the most time that a peer did not. */
static struct jm_wait extra_time(const struct jm_job_rank *slow, const struct jm_job_rank *peer)
{
    struct jm_wait most = {.place = jm_place_of_rank(slow->node, slow->rank, 0)};
    for (size_t i = 0; i < slow->rank->own.count; i++) {
        struct jm_wait extra = own_time_at(slow, i);
        for (size_t at = 0; at < peer->rank->own.count; at++) {
            struct jm_wait peers = own_time_at(peer, at);
            if (peers.activity == extra.activity && jm_same_line(&peers.place, &extra.place))
                extra.idle.max_s -= peers.idle.max_s;
        }
        if (extra.idle.max_s > most.idle.max_s)
            most = extra;
    }
    return most;
}

/* The straggler waits least in collectives, and every other rank clearly more. */
static bool find_by_stacks(const struct jm_facts *facts, struct straggler *found)
{
    struct jm_job_rank slow = {0}, next = {0};
    for (struct jm_job_rank at = {0}; jm_next_rank(facts->job, &at);) {
        if (!works_in_step(facts, at.rank))
            continue;
        if (!slow.rank || sync_share(at.rank) < sync_share(slow.rank)) {
            next = slow;
            slow = at;
        } else if (!next.rank || sync_share(at.rank) < sync_share(next.rank)) {
            next = at;
        }
    }
    if (!slow.rank || !next.rank || sync_share(next.rank) - sync_share(slow.rank) < LEAST_GAP ||
        own_share(slow.rank) - own_share(next.rank) < LEAST_GAP)
        return false;
    struct jm_wait extra = extra_time(&slow, &next);
    *found = (struct straggler){extra.place,          sync_share(slow.rank), sync_share(next.rank),
                                slow.rank->in_step_s, extra.activity,        true};
    return extra.idle.max_s >= LEAST_IN_STEP_S * LEAST_GAP;
}

/* A GPU that spins in a collective reads as busy, but its SMs do no more work than the slow one's.
 */
static bool does_the_same_work(const struct jm_gpu_facts *slow, const struct jm_gpu_facts *peer)
{
    if (slow->rank && peer->rank)
        return slow->rank != peer->rank && slow->rank->distributed && peer->rank->distributed;
    double own = jm_stats_mean(slow->stats, JM_GPU_SM_ACTIVE);
    double other = jm_stats_mean(peer->stats, JM_GPU_SM_ACTIVE);
    return strcmp(slow->info->name, peer->info->name) == 0 && own > 0 &&
           fabs(own - other) <= SAME_WORK_TOLERANCE * other;
}

static double comparable_load(const struct jm_facts *facts, const struct jm_gpu_facts *gpu)
{
    double least_s = facts->may_be_running ? RUNNING_LEAST_IN_STEP_S : LEAST_SPAN_S;
    bool is_comparable = jm_stretch_seconds(&gpu->phases.span) >= least_s &&
                         !jm_facts_load_is_sm(gpu) && !jm_facts_is_shared(gpu);
    return is_comparable ? jm_facts_load(gpu) : NAN;
}

/* With NCCL the others wait on their GPUs, not in a call, so it is the straggler's GPU that idles.
 */
static bool find_by_load(const struct jm_facts *facts, struct straggler *found)
{
    const struct jm_gpu_facts *slow = NULL;
    for (size_t i = 0; i < facts->gpus.count; i++) {
        const struct jm_gpu_facts *gpu = &facts->gpus.items[i];
        if (comparable_load(facts, gpu) < (slow ? jm_facts_load(slow) : INFINITY))
            slow = gpu;
    }
    double peers = NAN;
    for (size_t i = 0; slow && i < facts->gpus.count; i++) {
        const struct jm_gpu_facts *gpu = &facts->gpus.items[i];
        if (gpu == slow || isnan(comparable_load(facts, gpu)))
            continue;
        if (!does_the_same_work(slow, gpu))
            return false;
        peers = fmin(peers, jm_facts_load(gpu));
    }
    if (!slow || !(peers >= BUSY_LOAD) || peers - jm_facts_load(slow) < LEAST_GAP)
        return false;
    /* One rank saves for all by design. */
    struct jm_wait wait = jm_longest_wait(slow, JM_AFTER_STARTUP);
    if (!wait.place.node)
        wait.place = (struct jm_place){.node = slow->node, .gpu = slow->info};
    *found = (struct straggler){wait.place,    jm_facts_load(slow),
                                peers,         jm_stretch_seconds(&slow->phases.span),
                                wait.activity, false};
    return wait.activity != JM_ACTIVITY_CHECKPOINT &&
           !jm_has_fired(slow->fired, JM_RULE_SLOW_CHECKPOINTS);
}

static void describe(const struct jm_facts *facts, const struct straggler *found,
                     struct jm_result *result)
{
    const struct jm_place *place = &found->place;
    if (place->pid)
        jm_add_evidence(result, "%s", jm_process_text(facts->job, place).text);
    else
        jm_add_evidence(result, "The rank on GPU %s%s%s", jm_gpu_label(place->gpu).text,
                        facts->job->node_count > 1 ? " of " : "",
                        facts->job->node_count > 1 ? place->node->state.header.node : "");
    jm_add_evidence(result,
                    found->by_stacks
                        ? " held the others back: it spent %s of its time in collectives and the "
                          "backward pass, and they spent %s or more there, waiting."
                        : " probably held the others back: its GPU was busy %s of the time and "
                          "theirs %s, and a GPU that waits in a collective reads as busy.",
                    jm_share_text(found->own).text, jm_share_text(found->peers).text);
    if (place->file)
        jm_add_evidence(result, " Its extra time went to %s%s.", jm_code_text(place).text,
                        found->activity == JM_ACTIVITY_DATA ? ", loading data" : "");
}

bool jm_rule_straggler(const struct jm_facts *facts, struct jm_result *result)
{
    struct straggler found;
    if (!find_by_stacks(facts, &found) && !find_by_load(facts, &found))
        return false;
    result->is_whole_sentence = true;
    result->place = found.place;
    describe(facts, &found, result);
    if (found.place.file)
        jm_set_advice(
            result,
            "Find why %s takes longer on this rank: larger samples, work that only it "
            "does, or fewer cores. Spread that over the ranks, or take it out of the step.",
            jm_line_text(&found.place).text);
    else
        jm_set_advice(result, "Check that this rank gets the same share of the work and as many "
                              "cores as the others, and does nothing extra in each step.");
    double lost_s = (found.peers - found.own) * found.seconds;
    result->lost_s = facts->gpus.count ? lost_s * (double)facts->gpus.count : NAN;
    result->impact_s = lost_s * fmax((double)facts->gpus.count, 1);
    return true;
}
