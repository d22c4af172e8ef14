/* A job laid out for the rules, and what a rule says about it. */
#ifndef JM_ANALYSIS_FINDINGS_CASE_H
#define JM_ANALYSIS_FINDINGS_CASE_H

#include <math.h>

#include "analysis/findings/findings.h"
#include "base/error.h"
#include "base/quantity.h"

#define JM_GIB (1024.0 * 1024 * 1024)

/* What GPUs are compared by. */
enum jm_trait {
    JM_TRAIT_CLOCK,
    JM_TRAIT_LOAD,
    JM_TRAIT_POWER,
    JM_TRAIT_SM,
    JM_TRAIT_MEMORY,
    JM_TRAIT_COUNT
};

struct jm_case_gpu {
    const struct jm_summary *node;
    const struct jm_gpu *info;
    const struct jm_stat *stats;
    double energy_j; /* in all; NAN where it is not known */
    const struct jm_gpu_fold *fold;
    bool runs_work; /* a split MIG board does not: it has only faults and clocks to judge */
    struct jm_phases phases;
    double peers[JM_TRAIT_COUNT]; /* the median of its busy peers where they agree, else NAN */
    uint32_t found;               /* a bit for each rule that has fired on it */
};

/* A resource of one node. A figure that is not known is NAN. */
struct jm_request {
    double asked, used;
    double enough; /* what was used, with headroom, as one would ask for it */
};

struct jm_requests {
    struct jm_request cores, bytes, seconds;
    int tasks;          /* on a node; at least 1 */
    const char *caveat; /* why this run does not show that less would do; else NULL */
};

struct jm_case {
    const struct jm_job *job;
    struct jm_end end;
    bool may_go_on; /* a recording with no end: what looks final may be a passing phase */
    double longest_work_s;
    JM_ARRAY(struct jm_case_gpu) gpus; /* the job's own */
    struct jm_requests requests;
    uint32_t found; /* a bit for each rule that has fired at all */
};

/* A rule gets one with no text, unknown costs and no stake. */
struct jm_claim {
    char evidence[640]; /* goes on from its subject, "GPU 1" or "The job", to a full stop */
    char advice[320];
    double lost_s, energy_j;
    double stake_s; /* GPU time at risk, for ordering; left at 0, the time lost is taken */
};

/* False when memory ran out. */
bool jm_case_open(struct jm_case *the_case, const struct jm_job *job);
void jm_case_close(struct jm_case *the_case);

/* Whether the rule with that id is among those `found` bits. */
bool jm_was_found(uint32_t found, const char *id);

/* Appends to the evidence, and sets the advice. */
void jm_say(struct jm_claim *claim, const char *format, ...) JM_PRINTF(2);
void jm_advise(struct jm_claim *claim, const char *format, ...) JM_PRINTF(2);

/* Appends to a text of `size` bytes, cutting what does not fit. */
void jm_append(char *text, size_t size, const char *format, ...) JM_PRINTF(3);

/* "0.2%", "47%" */
struct jm_quantity jm_share_text(double share);

/* The share of the time from its first work to its last in which the GPU was busy. */
double jm_case_load(const struct jm_case_gpu *gpu);

/* Whether that rests on SM activity, which reads lower than utilisation would. */
bool jm_case_load_is_sm(const struct jm_case_gpu *gpu);

/* A metric's mean over the ticks with work, or NAN where too few of them have it. */
double jm_case_busy_mean(const struct jm_case_gpu *gpu, enum jm_metric metric);

/* A figure for load as it applies to this GPU: lower where SM activity stands in. */
double jm_case_load_limit(const struct jm_case_gpu *gpu, double load);

/* Whether others used the GPU for so long that its figures do not describe the job. */
bool jm_case_is_crowded(const struct jm_case_gpu *gpu);

/* The GPU's memory in all, or NAN. */
double jm_case_capacity_bytes(const struct jm_case_gpu *gpu);

/* The time for which the job held GPUs: the stake of whatever can ruin it. */
double jm_case_gpu_s(const struct jm_case *the_case);

#endif
