/* When one GPU worked and when it did not, in bounded memory. It starts as all zeros. */
#ifndef JM_ANALYSIS_FINDINGS_TIMELINE_H
#define JM_ANALYSIS_FINDINGS_TIMELINE_H

#include <stdbool.h>
#include <stddef.h>

/* Summed over the ticks in which the GPU's activity was read. */
enum jm_total {
    JM_TOTAL_TICKS,
    JM_TOTAL_SEEN_S,
    JM_TOTAL_LOAD_S,        /* time weighted by utilisation */
    JM_TOTAL_SM_S,          /* time weighted by SM activity */
    JM_TOTAL_SM_ONLY_S,     /* time in which SM activity stood in for utilisation */
    JM_TOTAL_METERED_S,     /* time with known power */
    JM_TOTAL_ENERGY_J,      /* in that time */
    JM_TOTAL_WAIT_ENERGY_J, /* an estimate of the part used while no kernel ran */
    JM_TOTAL_WAIT_CORES_S,  /* waiting while all the job's cores were saturated */
    JM_TOTAL_WAIT_THREAD_S, /* waiting while one thread was */
    JM_TOTAL_WAIT_STORAGE_S,
    JM_TOTAL_CPU_SEEN_S, /* time with known CPU use */
    JM_TOTAL_CPU_S,      /* the job's, in that time */
    JM_TOTAL_COUNT
};

/* The totals of a stretch of time. */
struct jm_stretch {
    double totals[JM_TOTAL_COUNT];
};

/* A run of work, as the stretches from the beginning to either of its ends. */
struct jm_period {
    struct jm_stretch before, after;
};

enum {
    JM_MAX_PERIODS = 16
};

struct jm_timeline {
    struct jm_stretch whole;
    struct jm_period periods[JM_MAX_PERIODS]; /* when they run out, the shortest pause is bridged */
    size_t period_count;
    double working_s; /* of the ticks with work */
    bool working;     /* in the last tick */
};

struct jm_phases {
    bool worked;                           /* else the rest is zero */
    struct jm_stretch startup, span, tail; /* the span runs from the first work to the last */
    double longest_pause_s;                /* within the span */
};

void jm_timeline_add(struct jm_timeline *timeline, const struct jm_stretch *tick, bool working);

/* A brief flicker, such as making a CUDA context, does not count as the first or last work. */
struct jm_phases jm_timeline_phases(const struct jm_timeline *timeline);

struct jm_stretch jm_stretch_between(const struct jm_stretch *before,
                                     const struct jm_stretch *after);

static inline double jm_stretch_seconds(const struct jm_stretch *stretch)
{
    return stretch->totals[JM_TOTAL_SEEN_S];
}

static inline double jm_period_seconds(const struct jm_period *period)
{
    return jm_stretch_seconds(&period->after) - jm_stretch_seconds(&period->before);
}

/* The time in which kernels ran, and the time in which none did. */
double jm_stretch_busy_s(const struct jm_stretch *stretch);
double jm_stretch_waiting_s(const struct jm_stretch *stretch);

/* One of the energy totals, or NAN where power was not known for nearly all of the stretch. */
double jm_stretch_energy_j(const struct jm_stretch *stretch, enum jm_total energy);

/* The job's mean use of cores, or NAN. */
double jm_stretch_cores(const struct jm_stretch *stretch);

#endif
