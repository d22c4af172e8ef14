/* Says who waited where in a standstill, and names the culprit where the evidence does. */

#include "analysis/findings/rules.h"

enum {
    MAX_GROUPS = 3
};

/* Ranks at the same line. */
struct group {
    struct jm_place place; /* of the first of them */
    const struct jm_waiter *first;
    const struct jm_tree_frame *frame;
    size_t count;
};

struct groups {
    struct group list[MAX_GROUPS];
    size_t count, ranks;
};

static void add_waiter(struct groups *groups, const struct jm_summary *node,
                       const struct jm_waiter *waiter)
{
    struct jm_place place = jm_place_in_process(jm_place_of_frame(node, waiter->frame), waiter->pid,
                                                waiter->number, waiter->gpu);
    size_t at = 0;
    while (at < groups->count && !(jm_same_line(&groups->list[at].place, &place) &&
                                   groups->list[at].first->has_ended == waiter->has_ended))
        at++;
    groups->ranks++;
    if (at == MAX_GROUPS)
        return;
    if (at == groups->count)
        groups->list[groups->count++] =
            (struct group){place, waiter, jm_tree_frame(&node->state.calls, waiter->frame), 0};
    groups->list[at].count++;
}

static void describe_the_rest(const struct groups *groups, struct jm_result *result)
{
    size_t rest = groups->ranks;
    for (size_t i = 0; i < groups->count; i++)
        rest -= groups->list[i].count;
    if (rest > 0)
        jm_add_evidence(result, " %zu more are elsewhere.", rest);
}

static void describe_victims(const struct jm_facts *facts, const struct groups *victims,
                             struct jm_result *result)
{
    bool now = facts->hang.goes_on;
    for (size_t i = 0; i < victims->count; i++) {
        const struct group *group = &victims->list[i];
        if (group->count == 1)
            jm_add_evidence(result, " %s %s", jm_process_text(facts->job, &group->place).text,
                            now ? "waits" : "waited");
        else
            jm_add_evidence(result, " %zu ranks %s", group->count, now ? "wait" : "waited");
        jm_add_evidence(result, " at %s.", jm_line_text(&group->place).text);
    }
    describe_the_rest(victims, result);
}

static void describe_suspect(const struct jm_facts *facts, const struct group *group,
                             struct jm_result *result)
{
    const struct jm_waiter *waiter = group->first;
    bool now = facts->hang.goes_on, several = group->count > 1;
    const char *is = now ? "is" : "was", *are = now ? "are" : "were";
    if (several)
        jm_add_evidence(result, " %zu ranks", group->count);
    else
        jm_add_evidence(result, " %s", jm_process_text(facts->job, &group->place).text);
    if (waiter->has_ended) {
        jm_add_evidence(result, " had ended, last seen at %s.", jm_code_text(&group->place).text);
        return;
    }
    jm_add_evidence(result, " %s at %s", several ? are : is, jm_code_text(&group->place).text);
    struct jm_place worker = jm_place_of_frame(group->place.node, waiter->worker_frame);
    if (worker.file)
        jm_add_evidence(result, ", waiting for a loader worker that %s stuck at %s", is,
                        jm_code_text(&worker).text);
    else if (group->frame && group->frame->activity == JM_ACTIVITY_DATA)
        jm_add_evidence(result, ", waiting for data");
    else if (group->frame && group->frame->activity == JM_ACTIVITY_DEBUGGER)
        jm_add_evidence(result, ", in a debugger");
    if (group->place.gpu)
        jm_add_evidence(result, several ? ", and their GPUs %s idle" : ", and its GPU %s idle",
                        several ? are : is);
    jm_add_evidence(result, ".");
}

/* Ranks that are stuck at one line make it the place, though none of them is the culprit. */
static struct jm_place place_of(const struct group *group)
{
    struct jm_place place = group->place;
    struct jm_place worker = jm_place_of_frame(place.node, group->first->worker_frame);
    if (worker.file)
        place = jm_place_in_process(worker, group->first->worker_pid, group->first->number,
                                    group->first->gpu);
    return group->count > 1 ? jm_place_in_process(place, 0, JM_NONE, JM_NONE) : place;
}

static void advise(const struct groups *victims, const struct groups *suspects,
                   struct jm_result *result)
{
    const struct group *suspect = suspects->count == 1 ? &suspects->list[0] : NULL;
    struct jm_place_text line = jm_line_text(&result->place);
    if (suspect && suspect->first->has_ended)
        jm_set_advice(result,
                      "Look in the job's output for why it ended. Every rank must make "
                      "the same collective calls, so give each the same number of batches.");
    else if (suspect && suspect->frame && (suspect->frame->traits & JM_WAITS_FOR_WORKERS))
        jm_set_advice(result,
                      "Find what %s waits for. A lock or a file handle made before the workers "
                      "fork is a common cause: try num_workers=0, and set DataLoader's timeout.",
                      line.text);
    else if (suspect && victims->ranks > 0)
        jm_set_advice(result,
                      "Find what %s waits for, or why only that rank goes there: the others "
                      "cannot go on without it. A timeout on collectives ends such a job sooner.",
                      line.text);
    else if (suspect)
        jm_set_advice(result, "Find what %s waits for, and give that call a timeout.", line.text);
    else if (suspects->count == 0 && victims->count == 0)
        jm_set_advice(
            result,
            "See whether the job's output still advances. If not, take its stack (gdb -p).");
    else if (suspects->count == 0 && victims->count > 1)
        jm_set_advice(result, "The ranks wait at different lines: check that each makes the same "
                              "collective calls, in the same order.");
    else
        jm_set_advice(result,
                      "The stacks single out no rank. Look in the job's output for a GPU "
                      "or network error, and run again with NCCL_DEBUG=INFO and a timeout.");
}

void jm_describe_standstill(const struct jm_facts *facts, struct jm_result *result)
{
    struct groups victims = {0}, suspects = {0};
    double start_s = 0;
    bool counts_stopped = false;
    for (size_t i = 0; i < facts->job->node_count; i++) {
        const struct jm_summary *node = facts->job->nodes[i];
        const struct jm_standstill *still = jm_standstill_of(&facts->hang, node);
        start_s = fmax(start_s, still->start_s);
        counts_stopped |= still->counts_stopped;
        for (size_t at = 0; at < still->waiters.count; at++) {
            const struct jm_waiter *waiter = &still->waiters.items[at];
            add_waiter(waiter->is_victim ? &victims : &suspects, node, waiter);
        }
    }
    result->is_whole_sentence = true;
    jm_add_evidence(result, "No progress for %s", jm_duration_text(facts->hang.seconds).text);
    if (!facts->hang.goes_on)
        jm_add_evidence(result, ", starting %s in%s", jm_duration_text(start_s).text,
                        facts->hang.work_followed ? "; then work went on" : "");
    jm_add_evidence(result, ".");
    if (counts_stopped)
        jm_add_evidence(result, " The job's counts of work stopped.");
    describe_victims(facts, &victims, result);
    for (size_t i = 0; i < suspects.count; i++)
        describe_suspect(facts, &suspects.list[i], result);
    describe_the_rest(&suspects, result);

    bool works_alone = victims.ranks == 1 && suspects.ranks == 0 && !victims.list[0].place.has_rank;
    if (suspects.count == 1)
        result->place = place_of(&suspects.list[0]);
    else if (works_alone)
        result->place = victims.list[0].place;
    advise(&victims, &suspects, result);
}
