#include "analysis/findings/case.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/ending.h"
#include "analysis/findings/rules.h"
#include "base/text.h"

/* Counters lag by a tick and the first tick of work is partial, so a mean needs a few more. */
static const int64_t LEAST_BUSY_TICKS = 6;
static const double LEAST_COVERED_SHARE = 0.2;
static const double CROWDED_SHARE = 0.1;

/* SM activity can be this share of utilisation with nothing wrong. */
static const double LEAST_SM_PER_LOAD = 1.0 / 3;

bool jm_case_open(struct jm_case *the_case, const struct jm_job *job)
{
    *the_case = (struct jm_case){
        .job = job,
        .end = jm_job_end(job),
    };
    the_case->may_go_on = the_case->end.reason == JM_END_UNKNOWN && !jm_job_has_end(job) &&
                          !jm_job_header(job)->lacks.end;
    for (struct jm_job_gpu at = {0}; jm_job_next_gpu(job, &at);) {
        const struct jm_findings_fold *fold = &at.node->findings;
        if (!at.info->in_job || (size_t)at.info->id >= fold->gpus.count)
            continue;
        struct jm_case_gpu *gpu = JM_ARRAY_PUSH(&the_case->gpus);
        if (!gpu)
            return false;
        gpu->node = at.node;
        gpu->info = at.info;
        gpu->stats = at.summary->stats;
        gpu->energy_j = jm_energy_joules(&at.summary->energy);
        gpu->fold = &fold->gpus.items[at.info->id];
        gpu->runs_work = jm_job_works_on(&at);
        if (gpu->runs_work)
            gpu->phases = jm_timeline_phases(&gpu->fold->timeline);
        the_case->longest_work_s =
            fmax(the_case->longest_work_s, jm_stretch_seconds(&gpu->phases.span));
    }
    jm_weigh_requests(the_case);
    return jm_compare_peers(the_case);
}

void jm_case_close(struct jm_case *the_case)
{
    free(the_case->gpus.items);
}

__attribute__((format(printf, 3, 0))) static void append(char *text, size_t size,
                                                         const char *format, va_list arguments)
{
    char more[1024];
    (void)vsnprintf(more, sizeof more, format, arguments);
    size_t length = strlen(text);
    jm_text_printable(text + length, size - length, more);
}

void jm_append(char *text, size_t size, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    append(text, size, format, arguments);
    va_end(arguments);
}

void jm_say(struct jm_claim *claim, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    append(claim->evidence, sizeof claim->evidence, format, arguments);
    va_end(arguments);
}

void jm_advise(struct jm_claim *claim, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    claim->advice[0] = '\0';
    append(claim->advice, sizeof claim->advice, format, arguments);
    va_end(arguments);
}

struct jm_quantity jm_share_text(double share)
{
    return jm_percent_text(100 * share);
}

double jm_case_load(const struct jm_case_gpu *gpu)
{
    const struct jm_stretch *span = &gpu->phases.span;
    return gpu->phases.worked ? jm_stretch_busy_s(span) / jm_stretch_seconds(span) : NAN;
}

bool jm_case_load_is_sm(const struct jm_case_gpu *gpu)
{
    const struct jm_stretch *span = &gpu->phases.span;
    return span->totals[JM_TOTAL_SM_ONLY_S] > jm_stretch_seconds(span) / 2;
}

double jm_case_load_limit(const struct jm_case_gpu *gpu, double load)
{
    return load * (jm_case_load_is_sm(gpu) ? LEAST_SM_PER_LOAD : 1);
}

double jm_case_busy_mean(const struct jm_case_gpu *gpu, enum jm_metric metric)
{
    const struct jm_busy_mean *busy = &gpu->fold->busy[metric];
    bool enough = gpu->phases.worked && busy->ticks >= LEAST_BUSY_TICKS &&
                  busy->mean.seconds >= LEAST_COVERED_SHARE * jm_stretch_busy_s(&gpu->phases.span);
    return enough ? jm_mean_of(busy->mean) : NAN;
}

bool jm_case_is_crowded(const struct jm_case_gpu *gpu)
{
    return gpu->fold->strangers.seconds > CROWDED_SHARE * gpu->node->findings.seen_s;
}

double jm_case_capacity_bytes(const struct jm_case_gpu *gpu)
{
    if (gpu->info->memory_bytes > 0)
        return (double)gpu->info->memory_bytes;
    return jm_stats_max(gpu->stats, JM_GPU_MEM_USED) + jm_stats_min(gpu->stats, JM_GPU_MEM_FREE);
}

double jm_case_gpu_s(const struct jm_case *the_case)
{
    return jm_job_duration_s(the_case->job) * fmax((double)the_case->gpus.count, 1);
}
