#include "formats/rebase.h"

/* A process that changes is sampled within this time. */
enum {
    PROCESS_PAUSE_MS = 10000
};

static const struct {
    enum jm_metric peak, of;
} peaks[] = {
    {JM_PROCESS_PEAK_RSS, JM_PROCESS_RSS},
    {JM_JOB_PEAK_MEMORY, JM_JOB_MEMORY},
    {JM_JOB_CGROUP_PEAK_MEMORY, JM_JOB_CGROUP_MEMORY},
};

void jm_rebase_start(struct jm_rebase *metrics, const struct jm_reading *readings,
                     enum jm_scope scope, int64_t start_ms)
{
    JM_FOR_EACH_METRIC (metric, scope) {
        const struct jm_reading *reading = &readings[metric];
        if (jm_metrics[metric].kind == JM_COUNTER)
            metrics[metric] = (struct jm_rebase){reading->last.raw, reading->last_ms - start_ms, 0};
        else
            metrics[metric].before = jm_present(reading->value) ? reading->value.raw : INT64_MAX;
    }
}

/* A rise that straddles the start is shared by time. */
static int64_t rebase_counter(struct jm_rebase *counter, int64_t raw, int64_t time_ms,
                              bool of_process)
{
    if (counter->before_ms < 0 && time_ms > 0) {
        int64_t from_ms = of_process
                              ? JM_MAX(counter->before_ms, JM_MIN(time_ms - PROCESS_PAUSE_MS, 0))
                              : counter->before_ms;
        double share_before = (double)-from_ms / (double)(time_ms - from_ms);
        counter->before += (int64_t)((double)JM_MAX(raw - counter->before, 0) * share_before);
        counter->before_ms = 0;
    }
    /* Below that, the counter has started again. */
    if (raw < counter->before)
        counter->before = 0;
    return raw - counter->before;
}

/* A running peak that rises has done so inside the window. Until then, only samples tell. */
static void rebase_peak(struct jm_rebase *rebase, struct jm_value *peak, struct jm_value now)
{
    if (!jm_present(*peak))
        return;
    rebase->before = JM_MIN(rebase->before, peak->raw);
    if (jm_present(now))
        rebase->highest = JM_MAX(rebase->highest, now.raw);
    if (peak->raw == rebase->before)
        *peak = (struct jm_value){rebase->highest, rebase->highest ? JM_OK : JM_ABSENT};
}

void jm_rebase_sample(struct jm_rebase *metrics, struct jm_sample *sample, int64_t time_ms,
                      bool is_log)
{
    struct jm_value *values = sample->values;
    JM_FOR_EACH_METRIC (metric, sample->scope)
        if (jm_metrics[metric].kind == JM_COUNTER && jm_present(values[metric]))
            values[metric].raw = rebase_counter(&metrics[metric], values[metric].raw, time_ms,
                                                sample->scope == JM_SCOPE_PROCESS);
    for (size_t i = 0; i < JM_COUNT_OF(peaks); i++) {
        enum jm_metric of = is_log && peaks[i].of == JM_JOB_MEMORY ? JM_JOB_RSS : peaks[i].of;
        if (jm_metric_scope(peaks[i].peak) == sample->scope)
            rebase_peak(&metrics[peaks[i].peak], &values[peaks[i].peak], values[of]);
    }
}
