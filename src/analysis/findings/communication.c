/* GPUs that spend their time exchanging data with each other, and not computing. */
#include "analysis/findings/rules.h"
#include "analysis/findings/wait_list.h"
#include "gpu/vendor.h"

/* In percent. They rest on one machine's logs, in which a run bound by its host had 21% SM. */
static const double MOST_SM = 20, MOST_TENSOR = 8, MOST_DRAM = 10;
static const double BUSY_LOAD = 0.9, LEAST_SPAN_S = 20, RUNNING_LEAST_SPAN_S = 60;
/* Each way. Input flows only towards the GPU, or the node. */
static const double LINK_BYTES_PER_S = 1e9, NETWORK_BYTES_PER_S = 0.25e9;
static const double COLLECTIVE_SHARE = 0.3, LEAST_COLLECTIVE_S = 5;

struct traffic {
    const char *link; /* NULL for none to speak of */
    double bytes_per_s;
    bool is_between_nodes;
};

static void consider(struct traffic *traffic, struct traffic other, double sent, double least)
{
    bool flows_both_ways = other.bytes_per_s >= least && !(sent < least);
    if (flows_both_ways && other.bytes_per_s > traffic->bytes_per_s)
        *traffic = other;
}

/* What crosses the network also crosses PCIe, so the network is named if it carries much. */
static struct traffic traffic_of(const struct jm_facts *facts, const struct jm_gpu_facts *gpu)
{
    const struct jm_stat *node = gpu->node->stats;
    struct traffic traffic = {0};
    if (facts->job->node_count > 1) {
        consider(&traffic,
                 (struct traffic){"the node's InfiniBand",
                                  jm_stats_mean(node, JM_NODE_INFINIBAND_RX), true},
                 jm_stats_mean(node, JM_NODE_INFINIBAND_TX), NETWORK_BYTES_PER_S);
        consider(
            &traffic,
            (struct traffic){"the node's Ethernet", jm_stats_mean(node, JM_NODE_ETHERNET_RX), true},
            jm_stats_mean(node, JM_NODE_ETHERNET_TX), NETWORK_BYTES_PER_S);
    }
    if (traffic.link)
        return traffic;
    consider(&traffic, (struct traffic){"PCIe", jm_facts_busy_mean(gpu, JM_GPU_PCIE_RX), false},
             jm_facts_busy_mean(gpu, JM_GPU_PCIE_TX), LINK_BYTES_PER_S);
    consider(&traffic,
             (struct traffic){jm_gpu_vendor_of(gpu->info)->link,
                              jm_facts_busy_mean(gpu, JM_GPU_NVLINK_RX), false},
             jm_facts_busy_mean(gpu, JM_GPU_NVLINK_TX), LINK_BYTES_PER_S);
    return traffic;
}

static bool is_busy_but_empty(const struct jm_facts *facts, const struct jm_gpu_facts *gpu)
{
    double span_s = jm_stretch_seconds(&gpu->phases.span);
    double load =
        jm_facts_load_is_sm(gpu) ? gpu->fold->timeline.working_s / span_s : jm_facts_load(gpu);
    return span_s >= (facts->may_be_running ? RUNNING_LEAST_SPAN_S : LEAST_SPAN_S) &&
           load >= BUSY_LOAD && !jm_facts_is_shared(gpu) &&
           jm_facts_busy_mean(gpu, JM_GPU_SM_ACTIVE) < MOST_SM &&
           !(jm_facts_busy_mean(gpu, JM_GPU_TENSOR_ACTIVE) >= MOST_TENSOR) &&
           !(jm_facts_busy_mean(gpu, JM_GPU_DRAM_ACTIVE) >= MOST_DRAM) &&
           traffic_of(facts, gpu).link;
}

static bool idles_in_collectives(const struct jm_facts *facts, const struct jm_gpu_facts *gpu)
{
    double waited_s = jm_gpu_wait_in(gpu, JM_ACTIVITY_COLLECTIVE, JM_AFTER_STARTUP).idle.max_s;
    double span_s = jm_stretch_seconds(&gpu->phases.span);
    double in_span_s = fmin(waited_s, jm_stretch_waiting_s(&gpu->phases.span));
    return in_span_s >= fmax(LEAST_COLLECTIVE_S, COLLECTIVE_SHARE * span_s) &&
           !(facts->may_be_running && span_s < RUNNING_LEAST_SPAN_S);
}

typedef bool gpu_test(const struct jm_facts *facts, const struct jm_gpu_facts *gpu);

/* Stops at two, since every GPU of a large job asks. */
static bool holds_for_several(const struct jm_facts *facts, gpu_test *test)
{
    size_t count = 0;
    for (size_t i = 0; i < facts->gpus.count && count < 2; i++)
        count += test(facts, &facts->gpus.items[i]);
    return count == 2;
}

/* If one rank does not wait in the collectives, the others wait for it and not for the links. */
static bool holds_for_all(const struct jm_facts *facts, gpu_test *test)
{
    for (size_t i = 0; i < facts->gpus.count; i++)
        if (facts->gpus.items[i].phases.worked && !test(facts, &facts->gpus.items[i]))
            return false;
    return holds_for_several(facts, test);
}

static void describe_links(const struct jm_facts *facts, const struct jm_gpu_facts *gpu,
                           struct jm_result *result)
{
    struct traffic traffic = traffic_of(facts, gpu);
    double sm = jm_facts_busy_mean(gpu, JM_GPU_SM_ACTIVE);
    jm_add_evidence(result,
                    "was probably waiting on communication: it was at work nearly all the time, "
                    "but its SMs were only %s active, while %s/s came in over %s.",
                    jm_percent_text(sm).text, jm_bytes_text(traffic.bytes_per_s).text,
                    traffic.link);
    jm_set_advice(result,
                  "Exchange less for each step: spread the work over fewer GPUs, or give each more "
                  "of it (larger batches, gradient accumulation). ");
    if (traffic.is_between_nodes)
        jm_append(result->advice, sizeof result->advice,
                  "Check with NCCL_DEBUG=INFO that it uses the fastest network.");
    else
        jm_append(result->advice, sizeof result->advice, "Check how the GPUs are connected (%s).",
                  jm_gpu_vendor_of(gpu->info)->topology_command);
    result->impact_s = jm_stretch_seconds(&gpu->phases.span) * (1 - sm / 100);
}

static void describe_collectives(const struct jm_gpu_facts *gpu, struct jm_result *result)
{
    struct jm_wait wait = jm_gpu_wait_in(gpu, JM_ACTIVITY_COLLECTIVE, JM_AFTER_STARTUP);
    jm_add_evidence(result,
                    "was idle for %s%s in collectives, most of it at %s, like all the others.",
                    jm_bounds_meet(wait.idle) ? "" : "up to ",
                    jm_duration_text(wait.idle.max_s).text, jm_code_text(&wait.place).text);
    jm_set_advice(result, "Call them less often, or with less data. If they go through the CPU "
                          "(gloo, or the *_object calls), use NCCL on tensors.");
    result->place = wait.place;
    result->lost_s = wait.idle.max_s;
}

bool jm_rule_communication_bound(const struct jm_facts *facts, const struct jm_gpu_facts *gpu,
                                 struct jm_result *result)
{
    if (is_busy_but_empty(facts, gpu) && holds_for_several(facts, is_busy_but_empty))
        describe_links(facts, gpu, result);
    else if (idles_in_collectives(facts, gpu) && holds_for_all(facts, idles_in_collectives))
        describe_collectives(gpu, result);
    return result->evidence[0];
}
