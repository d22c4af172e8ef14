#include "analysis/findings/rules.h"

#include <assert.h>

static bool add_hit(struct jm_hits *hits, struct jm_hit hit)
{
    struct jm_hit *added = JM_ARRAY_PUSH(&hits->list);
    if (added)
        *added = hit;
    return added != NULL;
}

bool jm_apply_rule(const struct jm_rule *rule, enum jm_rule_id id, struct jm_facts *facts,
                   struct jm_hits *hits)
{
    const jm_rule_set bit = JM_RULE_BIT(id);
    assert(rule->unless < bit); /* only an earlier rule can have fired */
    bool has_room = true;
    hits->list.count = 0;
    for (size_t i = 0; rule->of_gpu && i < facts->gpus.count; i++) {
        struct jm_gpu_facts *gpu = &facts->gpus.items[i];
        struct jm_result result = jm_empty_result();
        if ((gpu->fired & rule->unless) || !rule->of_gpu(facts, gpu, &result))
            continue;
        /* Until the energy counter first rises, costs come from power and can exceed the total. */
        if (result.energy_j > gpu->energy_j)
            result.energy_j = gpu->energy_j;
        if (gpu->energy_is_contradicted)
            result.energy_j = NAN;
        gpu->fired |= bit;
        facts->fired_by_node[gpu->node_at] |= bit;
        has_room &= add_hit(hits, (struct jm_hit){gpu->node, gpu->info, .result = result});
    }
    for (size_t i = 0; rule->of_node && i < facts->job->node_count; i++) {
        const struct jm_summary *node = facts->job->nodes[i];
        struct jm_result result = jm_empty_result();
        if ((facts->fired_by_node[i] & rule->unless) || !rule->of_node(facts, node, &result))
            continue;
        facts->fired_by_node[i] |= bit;
        has_room &= add_hit(hits, (struct jm_hit){node, .result = result});
    }
    struct jm_result result = jm_empty_result();
    if (rule->of_job && !(facts->fired & rule->unless) && rule->of_job(facts, &result))
        has_room &= add_hit(hits, (struct jm_hit){.result = result});
    if (hits->list.count > 0)
        facts->fired |= bit;
    return has_room;
}
