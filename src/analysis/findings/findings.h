/*
 * What a job wasted and what to change. docs/findings.md gives the rules.
 *
 * All text is whole sentences. It quotes names from outside, with control characters replaced, so
 * it is safe on a terminal but must be escaped in a page.
 */
#ifndef JM_ANALYSIS_FINDINGS_FINDINGS_H
#define JM_ANALYSIS_FINDINGS_FINDINGS_H

#include "analysis/job.h"

struct jm_finding_gpu {
    const struct jm_summary *node;
    int id; /* in that node's state */
};

struct jm_finding {
    const char *id;    /* stable: "idle_gpu" */
    const char *title; /* a few words: "GPU never used" */
    char evidence[1024];
    char advice[320];
    double gpu_hours; /* what it cost; NAN where that cannot be known */
    double energy_j;  /* likewise */
    bool cost_is_estimate;
    double stake_s;                       /* GPU time lost or at risk: only for ordering */
    JM_ARRAY(struct jm_finding_gpu) gpus; /* empty when it is about the host alone */
};

/* Seconds, summed over the job's GPUs. All are 0 when no GPU's activity was read. */
struct jm_gpu_time {
    double startup_s;    /* before the first work */
    double working_s;    /* kernels ran */
    double waiting_s;    /* between the first work and the last, no kernel ran */
    double tail_s;       /* after the last work */
    double unused_s;     /* of GPUs that have done no work at all */
    bool by_sm_activity; /* it stood in for utilisation, and overstates the waiting */
};

static inline double jm_gpu_time_total_s(const struct jm_gpu_time *time)
{
    return time->startup_s + time->working_s + time->waiting_s + time->tail_s + time->unused_s;
}

/* Worth knowing, but not a fault: a power cap under full load, a node unlike the others. */
struct jm_remark {
    char text[320];
};

struct jm_sbatch_line {
    char option[48];  /* what follows "#SBATCH ": "--mem=12G" */
    char reason[120]; /* for a comment beside it: "peak 9.61 GiB of 64.0 GiB" */
};

enum {
    JM_MAX_REMARKS = 4,
    JM_MAX_SBATCH_LINES = 4
};

struct jm_diagnosis {
    JM_ARRAY(struct jm_finding) findings; /* the costliest first; at most one for each id */
    bool judged;         /* there was enough to go on, so that no findings means healthy */
    const char *verdict; /* what to say when there are no findings, judged or not */
    struct jm_gpu_time gpu_time;
    struct jm_remark remarks[JM_MAX_REMARKS];
    size_t remark_count;
    struct jm_sbatch_line sbatch[JM_MAX_SBATCH_LINES];
    size_t sbatch_count;
    const char *sbatch_caveat; /* why a Slurm job gets no advice to ask for less; else NULL */
};

/*
 * Judges the job as it stands, ended or not; cheap enough for every tick. False when memory ran
 * out. Either way the diagnosis must be freed, and it must not outlive the job's summaries.
 */
bool jm_diagnose(const struct jm_job *job, struct jm_diagnosis *diagnosis);
void jm_diagnosis_free(struct jm_diagnosis *diagnosis);

/* Every id that a finding can have, from 0; NULL past the last. */
const char *jm_finding_id(size_t index);

#endif
