#include "analysis/findings/gather.h"

#include <string.h>

#include "base/text.h"

static const size_t MOST_NAMED = 12;

#define WRITE(finding, ...) jm_append((finding)->evidence, sizeof(finding)->evidence, __VA_ARGS__)

static double stake_of(const struct jm_charge *charge)
{
    return charge->claim.stake_s > 0 ? charge->claim.stake_s : fmax(charge->claim.lost_s, 0);
}

/* NULL for the only node of a job, which needs no name. */
static const char *node_name(const struct jm_job *job, const struct jm_summary *node)
{
    return node && job->node_count > 1 ? node->state.header.node : NULL;
}

static void tell(const struct jm_job *job, struct jm_charge *charge, struct jm_finding *finding)
{
    const char *node = node_name(job, charge->node);
    if (finding->evidence[0])
        WRITE(finding, " ");
    else
        JM_TEXT_SET(finding->advice, charge->claim.advice);
    if (charge->gpu)
        WRITE(finding, "GPU %s", jm_gpu_label(charge->gpu).text);
    else
        WRITE(finding, "The job");
    if (node)
        WRITE(finding, " on %s", node);
    WRITE(finding, " %s", charge->claim.evidence);
    charge->told = true;
}

static bool is_untold(const struct jm_charge *charge, bool of_gpu)
{
    return !charge->told && (charge->gpu != NULL) == of_gpu;
}

/* On that node, or on any for NULL. */
static size_t count_untold(const struct jm_charge *charges, size_t count, bool of_gpu,
                           const struct jm_summary *node)
{
    size_t untold = 0;
    for (size_t i = 0; i < count; i++)
        untold += is_untold(&charges[i], of_gpu) && (!node || charges[i].node == node);
    return untold;
}

static struct jm_charge *costliest_untold(struct jm_charge *charges, size_t count, bool of_gpu)
{
    struct jm_charge *costliest = NULL;
    for (size_t i = 0; i < count; i++)
        if (is_untold(&charges[i], of_gpu) &&
            (!costliest || stake_of(&charges[i]) > stake_of(costliest)))
            costliest = &charges[i];
    return costliest;
}

/* " Also GPUs 2, 3 on n1; GPU 0 on n2 and 40 more." or " Also on n2, n3." */
static void name_the_rest(const struct jm_job *job, const struct jm_charge *charges, size_t count,
                          bool of_gpu, struct jm_finding *finding)
{
    size_t rest = count_untold(charges, count, of_gpu, NULL);
    if (rest == 0)
        return;
    WRITE(finding, of_gpu ? " Also" : " Also on");
    const struct jm_charge *last = NULL;
    for (size_t i = 0, named = 0; i < count && named < MOST_NAMED; i++) {
        const struct jm_charge *charge = &charges[i];
        if (!is_untold(charge, of_gpu))
            continue;
        if (last && of_gpu && last->node != charge->node)
            WRITE(finding, " on %s;", node_name(job, last->node));
        else if (last)
            WRITE(finding, ",");
        if (of_gpu && (!last || last->node != charge->node))
            WRITE(finding, count_untold(charges, count, true, charge->node) > 1 ? " GPUs" : " GPU");
        WRITE(finding, " %s",
              of_gpu ? jm_gpu_label(charge->gpu).text : charge->node->state.header.node);
        last = charge;
        named++;
    }
    if (last && of_gpu && node_name(job, last->node))
        WRITE(finding, " on %s", node_name(job, last->node));
    if (rest > MOST_NAMED)
        WRITE(finding, " and %zu more", rest - MOST_NAMED);
    WRITE(finding, ".");
}

static void tell_kind(const struct jm_job *job, struct jm_charge *charges, size_t count,
                      size_t told, bool of_gpu, struct jm_finding *finding)
{
    /* Leaves room for the names of the rest. */
    const size_t room = sizeof finding->evidence * 3 / 4;
    for (size_t i = 0; i < told; i++) {
        struct jm_charge *charge = costliest_untold(charges, count, of_gpu);
        if (!charge || strlen(finding->evidence) + strlen(charge->claim.evidence) > room)
            break;
        tell(job, charge, finding);
    }
    name_the_rest(job, charges, count, of_gpu, finding);
}

bool jm_gather(const struct jm_job *job, struct jm_charge *charges, size_t count, size_t told,
               struct jm_finding *finding)
{
    const struct jm_charge *costliest = &charges[0];
    for (size_t i = 0; i < count; i++) {
        /* One unknown part makes a sum unknown. */
        finding->gpu_hours += charges[i].claim.lost_s / 3600;
        finding->energy_j += charges[i].claim.energy_j;
        finding->stake_s += stake_of(&charges[i]);
        if (stake_of(&charges[i]) > stake_of(costliest))
            costliest = &charges[i];
        if (!charges[i].gpu)
            continue;
        struct jm_finding_gpu *gpu = JM_ARRAY_PUSH(&finding->gpus);
        if (!gpu)
            return false;
        *gpu = (struct jm_finding_gpu){charges[i].node, charges[i].gpu->id};
    }
    bool gpus_first = costliest->gpu != NULL;
    tell_kind(job, charges, count, told, gpus_first, finding);
    tell_kind(job, charges, count, told, !gpus_first, finding);
    return true;
}
