#include "play.h"

#include <math.h>

#include "base/text.h"

struct jm_header made_up_header(const char *node)
{
    struct jm_header header = {.origin = "jobmeter",
                               .target = JM_TARGET_COMMAND,
                               .start_kind = JM_START_ZONED,
                               .start_unix_ms = INT64_C(1767623538250),
                               .interval_ms = 1000};
    JM_TEXT_SET(header.node, node);
    jm_arguments_add(&header.command, "python");
    jm_arguments_add(&header.command, "train.py");
    return header;
}

struct jm_gpu made_up_gpu(int id)
{
    struct jm_gpu gpu = {.id = id,
                         .index = id,
                         .parent = JM_NONE,
                         .mig = JM_NONE,
                         .vendor = "nvidia",
                         .name = "NVIDIA H100 80GB HBM3",
                         .compute_capability = 90,
                         .memory_bytes = INT64_C(80) << 30,
                         .in_job = true};
    jm_text_format(gpu.uuid, sizeof gpu.uuid, "GPU-%08d", id);
    return gpu;
}

struct jm_process made_up_process(int id)
{
    return (struct jm_process){.id = id,
                               .pid = 1000 + id,
                               .uid = 1000,
                               .known = true,
                               .in_job = true,
                               .name = "python",
                               .command = "python train.py"};
}

void play_header(struct jm_sink *sink, const struct jm_header *header)
{
    struct jm_header usual = made_up_header("n1");
    jm_emit(sink, JM_RECORD_HEADER, header ? header : &usual);
}

void play_gpu(struct jm_sink *sink, int id, const struct jm_gpu *gpu)
{
    struct jm_gpu usual = made_up_gpu(id);
    jm_emit(sink, JM_RECORD_GPU, gpu ? gpu : &usual);
}

void play_process(struct jm_sink *sink, int id, const struct jm_process *process)
{
    struct jm_process usual = made_up_process(id);
    jm_emit(sink, JM_RECORD_PROCESS, process ? process : &usual);
}

void play_process_end(struct jm_sink *sink, int id, int64_t time_ms)
{
    jm_emit(sink, JM_RECORD_PROCESS_END, &(struct jm_process_end){id, time_ms});
}

void play_tick(struct jm_sink *sink, int64_t time_ms)
{
    jm_emit(sink, JM_RECORD_TICK, &time_ms);
}

void play_tick_end(struct jm_sink *sink)
{
    jm_emit(sink, JM_RECORD_TICK_END, NULL);
}

void play_exit(struct jm_sink *sink, int64_t time_ms, int exit_code)
{
    jm_emit(sink, JM_RECORD_END, &(struct jm_end){time_ms, JM_END_EXIT, exit_code, JM_NONE, false});
}

void play_sample(struct jm_sink *sink, int gpu, int process, const struct play_value *values,
                 size_t count)
{
    struct jm_sample sample;
    jm_sample_start(&sample, jm_metric_scope(values[0].metric), gpu, process);
    for (size_t i = 0; i < count; i++)
        if (!isnan(values[i].number))
            sample.values[values[i].metric] = jm_value_of(values[i].metric, values[i].number);
    jm_emit(sink, JM_RECORD_SAMPLE, &sample);
}
