#include "input/logs/ticks.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "input/logs/mig.h"

static void fill_slot(struct jm_log_slot *slot, const struct jm_log_row *row, enum jm_metric first,
                      enum jm_metric end)
{
    for (size_t i = 0; i < row->given_count; i++) {
        enum jm_metric metric = row->given[i];
        if (metric >= first && metric < end && jm_present(row->values[metric])) {
            slot->values[metric] = row->values[metric];
            slot->filled = true;
        }
    }
    if (row->share_of >= first && row->share_of < end) {
        slot->share_of = row->share_of;
        slot->share = row->share;
        slot->values[row->share_of].status = JM_OK;
        slot->filled = true;
    }
}

static void put_row(struct jm_log_row_sink *sink, const struct jm_log_row *row)
{
    struct jm_log_ticks *ticks = JM_CONTAINER_OF(sink, struct jm_log_ticks, rows);
    bool has_gpu = row->entity != JM_LOG_NO_GPU;
    bool named = has_gpu && jm_log_row_names_its_gpu(row);
    int gpu = named ? jm_log_gpu_table_find(&ticks->gpu_table, row, 0) : JM_NONE;
    bool starts =
        jm_log_rounds_add(&ticks->rounds, &row->place, gpu, ticks->gpu_table.index_is_shared);
    jm_log_writers_add(&ticks->writers, row->place.headers, starts);
    if (starts)
        jm_log_ticks_flush(ticks);
    if (ticks->rows_in_round++ == 0)
        ticks->stamp = row->place.stamp;
    fill_slot(&ticks->host, row, JM_GPU_METRICS_END, JM_METRIC_COUNT);
    if (!has_gpu)
        return;
    if (!named)
        gpu = jm_log_gpu_table_find(&ticks->gpu_table, row, ticks->rounds.position);
    if (gpu == JM_NONE || !JM_ARRAY_EXTEND(&ticks->slots, ticks->gpu_table.gpus.count)) {
        ticks->out_of_room = true;
        return;
    }
    struct jm_log_slot *slot = &ticks->slots.items[gpu];
    fill_slot(slot, row, JM_PROCESS_METRICS_END, JM_GPU_METRICS_END);
    slot->filled = true;
    slot->xid = row->xid;
    slot->lost = row->lost;
}

void jm_log_ticks_start(struct jm_log_ticks *ticks, enum jm_log_format format,
                        struct jm_log_survey *survey, struct jm_sink *sink)
{
    ticks->gpu_table = survey->gpu_table;
    survey->gpu_table = (struct jm_log_gpu_table){0};
    jm_log_gpu_table_reset(&ticks->gpu_table);
    ticks->rows.put = put_row;
    ticks->sink = sink;
    ticks->format = format;
    jm_log_rounds_init(&ticks->rounds, survey->plan.grouping);
    jm_log_clock_init(&ticks->clock, survey->plan.pace);
}

void jm_log_ticks_free(struct jm_log_ticks *ticks)
{
    free(ticks->gpu_table.gpus.items);
    free(ticks->slots.items);
}

static void declare_gpus(struct jm_log_ticks *ticks, bool boards)
{
    for (size_t id = 0; id < ticks->slots.count; id++) {
        struct jm_log_gpu *gpu = &ticks->gpu_table.gpus.items[id];
        const struct jm_value *values = ticks->slots.items[id].values;
        if (!*gpu->info.counters &&
            (jm_present(values[JM_GPU_SM_ACTIVE]) || jm_present(values[JM_GPU_TENSOR_ACTIVE]))) {
            JM_TEXT_SET(gpu->info.counters, ticks->format == JM_LOG_DCGMI ? "dcgm" : "gpm");
            gpu->changed = true;
        }
        if (gpu->changed && !gpu->awaited && (gpu->entity == JM_LOG_BOARD) == boards) {
            JM_TEXT_SET(gpu->info.vendor, jm_log_vendor(ticks->format, gpu->info.name));
            jm_emit(ticks->sink, JM_RECORD_GPU, &gpu->info);
            gpu->changed = false;
        }
    }
}

/* What a counter gained while nothing was logged is not this log's, so it starts again from 0. */
static void restart_counters(struct jm_log_slot *slot)
{
    slot->shared_ms = 0;
    for (enum jm_metric metric = 0; metric < JM_METRIC_COUNT; metric++)
        slot->bases[metric] = jm_metrics[metric].kind == JM_COUNTER ? INT64_MAX : 0;
}

/* A tick without readings takes the gap's time, so that the next stands for one interval only. */
static void send_gap(struct jm_log_ticks *ticks, int64_t time_ms)
{
    ticks->gaps++;
    ticks->gaps_ms += ticks->clock.gap_ms;
    restart_counters(&ticks->host);
    for (size_t id = 0; id < ticks->slots.count; id++)
        restart_counters(&ticks->slots.items[id]);
    jm_emit(ticks->sink, JM_RECORD_TICK, &time_ms);
    if (ticks->seen[JM_JOB_CPU_TIME]) {
        jm_sample_start(&ticks->sample, JM_SCOPE_JOB, JM_NONE, JM_NONE);
        ticks->sample.values[JM_JOB_CPU_TIME] = jm_value_raw(JM_JOB_CPU_TIME, 0);
        jm_emit(ticks->sink, JM_RECORD_SAMPLE, &ticks->sample);
    }
    jm_emit(ticks->sink, JM_RECORD_TICK_END, NULL);
}

static void send_sample(struct jm_log_ticks *ticks, struct jm_log_slot *slot, enum jm_scope scope,
                        int gpu, int64_t step_ms)
{
    jm_sample_start(&ticks->sample, scope, gpu, JM_NONE);
    JM_FOR_EACH_METRIC (metric, scope) {
        struct jm_value value = slot->values[metric];
        if (!jm_present(value))
            continue;
        if (metric == slot->share_of) {
            slot->shared_ms += slot->share * (double)step_ms;
            value = jm_value_of(metric, slot->shared_ms / 1000);
        } else {
            slot->bases[metric] = JM_MIN(slot->bases[metric], value.raw);
            value.raw -= slot->bases[metric];
        }
        ticks->sample.values[metric] = value;
        ticks->seen[metric] = true;
        slot->values[metric] = (struct jm_value){0};
    }
    jm_emit(ticks->sink, JM_RECORD_SAMPLE, &ticks->sample);
}

/* DCGM repeats the last error for ever, so the one that it starts with is from before the log. */
static void send_new_xid(struct jm_log_ticks *ticks, struct jm_log_slot *slot, int gpu)
{
    if (slot->xid.raw > 0 && slot->xid.raw != slot->last_xid && ticks->clock.rounds > 1)
        jm_emit_event(ticks->sink, ticks->clock.time_ms, JM_EVENT_XID, gpu, slot->xid.raw, "");
    if (jm_present(slot->xid))
        slot->last_xid = slot->xid.raw;
}

static void send_loss(struct jm_log_ticks *ticks, struct jm_log_slot *slot, int gpu)
{
    if (slot->lost && !slot->was_lost)
        jm_emit_event(ticks->sink, ticks->clock.time_ms, JM_EVENT_GPU_LOST, gpu, JM_NONE,
                      "the log says that the GPU is lost");
    slot->was_lost = slot->lost;
}

static void send_host(struct jm_log_ticks *ticks, int64_t step_ms)
{
    send_sample(ticks, &ticks->host, JM_SCOPE_NODE, JM_NONE, step_ms);
    send_sample(ticks, &ticks->host, JM_SCOPE_JOB, JM_NONE, step_ms);
    ticks->host.filled = false;
}

void jm_log_ticks_flush(struct jm_log_ticks *ticks)
{
    if (ticks->rows_in_round == 0)
        return;
    ticks->rows_in_last_round = ticks->rows_in_round;
    ticks->rows_in_round = 0;
    ticks->out_of_room = ticks->out_of_room || !jm_log_mig_assign_boards(ticks);
    if (ticks->out_of_room)
        return;
    int64_t last_ms = ticks->clock.time_ms;
    jm_log_clock_advance(&ticks->clock, &ticks->stamp, &ticks->rounds.last.stamp);
    if (ticks->clock.gap_ms)
        send_gap(ticks, last_ms += ticks->clock.gap_ms);
    int64_t step_ms = ticks->clock.time_ms - last_ms;
    declare_gpus(ticks, true);
    declare_gpus(ticks, false);
    jm_emit(ticks->sink, JM_RECORD_TICK, &ticks->clock.time_ms);
    if (ticks->host.filled)
        send_host(ticks, step_ms);
    for (size_t id = 0; id < ticks->slots.count; id++) {
        struct jm_log_slot *slot = &ticks->slots.items[id];
        if (!slot->filled)
            continue;
        send_sample(ticks, slot, JM_SCOPE_GPU, (int)id, step_ms);
        send_new_xid(ticks, slot, (int)id);
        send_loss(ticks, slot, (int)id);
        slot->filled = false;
    }
    jm_emit(ticks->sink, JM_RECORD_TICK_END, NULL);
}
