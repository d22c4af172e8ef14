#include "analysis/findings/timeline.h"

#include <math.h>
#include <string.h>

/* A flicker is this little kernel time, and at most these shares of what it is set against. */
static const double FLICKER_S = 5;
static const double FLICKER_SHARE_OF_TIME = 0.01;
static const double FLICKER_SHARE_OF_WORK = 0.03;

static const double LEAST_METERED_SHARE = 0.9;

static double pause_before(const struct jm_timeline *timeline, size_t period)
{
    return jm_stretch_seconds(&timeline->periods[period].before) -
           jm_stretch_seconds(&timeline->periods[period - 1].after);
}

static void bridge_shortest_pause(struct jm_timeline *timeline)
{
    size_t shortest = 1;
    for (size_t period = 2; period < timeline->period_count; period++)
        if (pause_before(timeline, period) <= pause_before(timeline, shortest))
            shortest = period;
    struct jm_period *periods = timeline->periods;
    periods[shortest - 1].after = periods[shortest].after;
    timeline->period_count--;
    memmove(&periods[shortest], &periods[shortest + 1],
            (timeline->period_count - shortest) * sizeof *periods);
}

void jm_timeline_add(struct jm_timeline *timeline, const struct jm_stretch *tick, bool working)
{
    if (working && !timeline->working) {
        if (timeline->period_count == JM_MAX_PERIODS)
            bridge_shortest_pause(timeline);
        timeline->periods[timeline->period_count++].before = timeline->whole;
    }
    for (size_t total = 0; total < JM_TOTAL_COUNT; total++)
        timeline->whole.totals[total] += tick->totals[total];
    if (working) {
        timeline->periods[timeline->period_count - 1].after = timeline->whole;
        timeline->working_s += jm_stretch_seconds(tick);
    }
    timeline->working = working;
}

struct jm_stretch jm_stretch_between(const struct jm_stretch *before,
                                     const struct jm_stretch *after)
{
    struct jm_stretch between;
    for (size_t total = 0; total < JM_TOTAL_COUNT; total++)
        between.totals[total] = after->totals[total] - before->totals[total];
    return between;
}

/* Utilisation is a glimpse and may miss work, which SM activity, a true mean, cannot exceed. */
double jm_stretch_busy_s(const struct jm_stretch *stretch)
{
    return fmax(stretch->totals[JM_TOTAL_LOAD_S], stretch->totals[JM_TOTAL_SM_S]);
}

double jm_stretch_waiting_s(const struct jm_stretch *stretch)
{
    return fmax(jm_stretch_seconds(stretch) - jm_stretch_busy_s(stretch), 0);
}

double jm_stretch_energy_j(const struct jm_stretch *stretch, enum jm_total energy)
{
    double metered_s = stretch->totals[JM_TOTAL_METERED_S];
    if (metered_s < LEAST_METERED_SHARE * jm_stretch_seconds(stretch))
        return NAN;
    return stretch->totals[energy];
}

double jm_stretch_cores(const struct jm_stretch *stretch)
{
    double seen_s = stretch->totals[JM_TOTAL_CPU_SEEN_S];
    return seen_s > 0 ? stretch->totals[JM_TOTAL_CPU_S] / seen_s : NAN;
}

/* Where only SM activity is known, tiny kernels look like none, so every tick with work counts. */
static double work_of(const struct jm_period *period)
{
    struct jm_stretch stretch = jm_stretch_between(&period->before, &period->after);
    double sm_only_s = fmin(stretch.totals[JM_TOTAL_SM_ONLY_S], 2 * FLICKER_S);
    return fmax(jm_stretch_busy_s(&stretch), sm_only_s);
}

struct jm_phases jm_timeline_phases(const struct jm_timeline *timeline)
{
    const struct jm_period *periods = timeline->periods;
    double work_s = 0;
    for (size_t period = 0; period < timeline->period_count; period++)
        work_s += work_of(&periods[period]);
    if (work_s <= fmin(FLICKER_S, FLICKER_SHARE_OF_TIME * jm_stretch_seconds(&timeline->whole)))
        return (struct jm_phases){.worked = false};

    double flicker_s = fmin(FLICKER_S, FLICKER_SHARE_OF_WORK * work_s);
    size_t first = 0, last = timeline->period_count - 1;
    for (double passed_s = work_of(&periods[first]); first < last && passed_s <= flicker_s;)
        passed_s += work_of(&periods[++first]);
    for (double passed_s = work_of(&periods[last]); first < last && passed_s <= flicker_s;)
        passed_s += work_of(&periods[--last]);

    struct jm_phases phases = {
        .worked = true,
        .startup = periods[first].before,
        .span = jm_stretch_between(&periods[first].before, &periods[last].after),
        .tail = jm_stretch_between(&periods[last].after, &timeline->whole),
    };
    for (size_t period = first + 1; period <= last; period++)
        phases.longest_pause_s = fmax(phases.longest_pause_s, pause_before(timeline, period));
    return phases;
}
