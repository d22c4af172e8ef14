/* One row for each value, so that the columns are the same whatever was measured. */
#include <math.h>

#include "export/csv.h"
#include "model/time_text.h"

struct table {
    struct jm_buffer *out;
    struct jm_buffer start; /* what the rows of an entity have in common */
    size_t tick_length;     /* the part of that which is the tick's */
    size_t rows;
};

static void add_text_cell(struct jm_buffer *out, const char *text)
{
    jm_csv_add_text(out, text);
    jm_buffer_add(out, ",", 1);
}

static void add_id_cell(struct jm_buffer *out, int id)
{
    if (id != JM_NONE)
        jm_buffer_add_integer(out, id);
    jm_buffer_add(out, ",", 1);
}

static void start_entity(struct table *table, enum jm_scope scope, const struct jm_gpu *gpu,
                         const struct jm_process *process)
{
    struct jm_buffer *start = &table->start;
    bool in_job = process ? process->in_job : gpu ? gpu->in_job : scope == JM_SCOPE_JOB;
    start->length = JM_MIN(start->length, table->tick_length);
    add_text_cell(start, jm_scopes[scope].name);
    add_id_cell(start, gpu ? gpu->index : JM_NONE);
    add_id_cell(start, gpu ? gpu->mig : JM_NONE);
    add_text_cell(start, gpu ? gpu->uuid : "");
    add_id_cell(start, process ? process->pid : JM_NONE);
    add_text_cell(start, process ? process->name : gpu ? gpu->name : "");
    add_text_cell(start, in_job ? "true" : "false");
}

static void add_value(struct table *table, enum jm_metric metric, struct jm_value value)
{
    if (!jm_present(value))
        return;
    struct jm_buffer *out = table->out;
    double scale = jm_metrics[metric].unit->scale;
    jm_buffer_add(out, table->start.bytes, table->start.length);
    jm_buffer_add_text(out, jm_metrics[metric].name);
    jm_buffer_add(out, ",", 1);
    if (scale < 1)
        jm_csv_add_fixed(out, value.raw, (int)lround(-log10(scale)));
    else
        jm_buffer_add_integer(out, value.raw * (int64_t)scale);
    jm_buffer_add(out, "\n", 1);
    table->rows++;
}

static void add_readings(struct table *table, const struct jm_reading *readings,
                         enum jm_scope scope, const struct jm_gpu *gpu,
                         const struct jm_process *process)
{
    start_entity(table, scope, gpu, process);
    JM_FOR_EACH_METRIC (metric, scope)
        add_value(table, metric, readings[metric].value);
}

static void add_gpu(struct table *table, const struct jm_gpu_state *gpu)
{
    if (gpu->sampled)
        add_readings(table, gpu->readings, JM_SCOPE_GPU, &gpu->info, NULL);
    for (size_t i = 0; i < gpu->users.count; i++) {
        const struct jm_gpu_user *user = &gpu->users.items[i];
        start_entity(table, JM_SCOPE_GPU_PROCESS, &gpu->info, &user->process->info);
        JM_FOR_EACH_METRIC (metric, JM_SCOPE_GPU_PROCESS)
            add_value(table, metric, user->values[metric]);
    }
}

static size_t add_tick(struct jm_buffer *out, const struct jm_state *state, const char *input)
{
    struct table table = {.out = out};
    add_text_cell(&table.start, input);
    add_text_cell(&table.start, state->header.node);
    add_text_cell(&table.start, jm_time_text(&state->header, state->time_ms, JM_TIME_ISO).text);
    jm_csv_add_fixed(&table.start, state->time_ms, 3);
    jm_buffer_add(&table.start, ",", 1);
    table.tick_length = table.start.length;

    add_readings(&table, state->readings, JM_SCOPE_NODE, NULL, NULL);
    add_readings(&table, state->readings, JM_SCOPE_JOB, NULL, NULL);
    for (size_t id = 0; id < state->gpus.count; id++)
        add_gpu(&table, &state->gpus.items[id]);
    for (size_t i = 0; i < state->processes.count; i++) {
        const struct jm_process_state *process = state->processes.items[i];
        if (process->sampled)
            add_readings(&table, process->readings, JM_SCOPE_PROCESS, NULL, &process->info);
    }
    out->failed |= table.start.failed;
    jm_buffer_free(&table.start);
    return table.rows;
}

const struct jm_csv_layout jm_tidy_csv = {
    .name = "csv",
    .header = "input,node,time,time_s,scope,gpu,mig,uuid,pid,name,in_job,metric,value\n",
    .add_tick = add_tick,
};
