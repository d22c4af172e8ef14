/*
 * usage: long_recording SECONDS INTERVAL_MS NODE NODES > FILE
 * Writes, through jobmeter's own encoder and schedule, a simulated training run of 8 GPUs and 32
 * busy processes. An interval of 0 is the default one. The run is meant to be hard to store: every
 * GPM metric moves on every tick, the cards are at their power cap, and the node has been up for
 * a month, so its counters are long.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/text.h"
#include "monitor/ticks.h"
#include "stream/encoder.h"

enum {
    GPUS = 8,
    PROCESSES = 32
};

#define GIB (INT64_C(1) << 30)
#define MONTH_S (30 * 86400.0)

/* In the metric's unit: a gauge's level, or a counter's rise per second, give or take `spread`. */
static const struct {
    double level, spread;
} signals[JM_METRIC_COUNT] = {
    [JM_GPU_PROCESS_SM_UTIL] = {96, 4},
    [JM_GPU_PROCESS_MEM_UTIL] = {50, 10},
    [JM_GPU_PROCESS_MEMORY] = {62 * GIB, 0},

    [JM_PROCESS_CPU_TIME] = {0.9, 0.1},
    [JM_PROCESS_CPU_SYSTEM] = {0.1, 0.05},
    [JM_PROCESS_RSS] = {5 * GIB, 0.125 * GIB},
    [JM_PROCESS_PEAK_RSS] = {5.125 * GIB, 0},
    [JM_PROCESS_THREADS] = {24, 0},
    [JM_PROCESS_MAJOR_FAULTS] = {0.2, 0.2},
    [JM_PROCESS_READ] = {20e6, 10e6},
    [JM_PROCESS_WRITE] = {50e3, 40e3},
    [JM_PROCESS_DISK_READ] = {10e6, 10e6},
    [JM_PROCESS_DISK_WRITE] = {1e3, 1e3},
    [JM_PROCESS_PSS] = {3 * GIB, 0},

    [JM_GPU_UTIL] = {96, 4},
    [JM_GPU_MEM_UTIL] = {50, 10},
    [JM_GPU_POWER] = {660, 40},
    [JM_GPU_ENERGY] = {660, 40},
    [JM_GPU_TEMP] = {68, 2},
    [JM_GPU_SM_CLOCK] = {1800, 150},
    [JM_GPU_MEM_TEMP] = {74, 2},
    [JM_GPU_SM_ACTIVE] = {85, 8},
    [JM_GPU_SM_OCCUPANCY] = {35, 8},
    [JM_GPU_TENSOR_ACTIVE] = {45, 10},
    [JM_GPU_DRAM_ACTIVE] = {38, 8},
    [JM_GPU_GRAPHICS_ACTIVE] = {96, 4},
    [JM_GPU_FP16_ACTIVE] = {2, 1.5},
    [JM_GPU_FP32_ACTIVE] = {8, 4},
    [JM_GPU_TENSOR_HMMA] = {44, 10},
    [JM_GPU_PCIE_TX] = {60e6, 40e6},
    [JM_GPU_PCIE_RX] = {900e6, 600e6},
    [JM_GPU_NVLINK_TX] = {30e9, 20e9},
    [JM_GPU_NVLINK_RX] = {30e9, 20e9},
    [JM_GPU_CLOCK_REASONS] = {JM_CLOCK_POWER_CAP, 0},
    [JM_GPU_POWER_VIOLATION] = {0.4, 0.3},
    [JM_GPU_FP64_ACTIVE] = {0.4, 0.4},
    [JM_GPU_TENSOR_IMMA] = {0.4, 0.4},
    [JM_GPU_TENSOR_DFMA] = {0.4, 0.4},
    [JM_GPU_MEM_USED] = {62.5 * GIB, 0},
    [JM_GPU_MEM_FREE] = {17 * GIB, 0},
    [JM_GPU_MEM_CLOCK] = {2619, 0},
    [JM_GPU_MEM_RESERVED] = {0.5 * GIB, 0},
    [JM_GPU_POWER_LIMIT] = {700, 0},

    [JM_JOB_CPU_TIME] = {28.8, 1},
    [JM_JOB_CPU_USER] = {25.6, 1},
    [JM_JOB_CPU_SYSTEM] = {3.2, 1},
    [JM_JOB_BUSIEST_THREAD] = {85, 10},
    [JM_JOB_MONITOR_CPU_TIME] = {0.003, 0.001},
    [JM_JOB_MEMORY] = {96 * GIB, GIB},
    [JM_JOB_RSS] = {160 * GIB, GIB},
    [JM_JOB_ANON_RSS] = {140 * GIB, GIB},
    [JM_JOB_READ] = {640e6, 100e6},
    [JM_JOB_WRITE] = {1.6e6, 1e6},
    [JM_JOB_IO_WAITING] = {1, 1},
    [JM_JOB_DISK_READ] = {320e6, 100e6},
    [JM_JOB_DISK_WRITE] = {32e3, 32e3},
    [JM_JOB_MAJOR_FAULTS] = {6, 6},
    [JM_JOB_PEAK_MEMORY] = {97 * GIB, 0},
    [JM_JOB_THREADS] = {24 * PROCESSES, 0},
    [JM_JOB_ROOT_THREADS] = {24, 0},
    [JM_JOB_PROCESSES] = {PROCESSES, 0},
    [JM_JOB_MONITOR_MEMORY] = {30e6, 0},
    [JM_JOB_CGROUP_MEMORY] = {400 * GIB, GIB},
    [JM_JOB_CPU_PRESSURE] = {0.01, 0.01},
    [JM_JOB_IO_PRESSURE] = {0.02, 0.02},
    [JM_JOB_CGROUP_PEAK_MEMORY] = {401 * GIB, 0},

    [JM_NODE_CPU_TIME] = {30, 1},
    [JM_NODE_MEM_USED] = {110 * GIB, GIB},
    [JM_NODE_MEM_AVAILABLE] = {880 * GIB, GIB},
    [JM_NODE_CPU_PRESSURE] = {0.01, 0.01},
    [JM_NODE_IO_WAIT] = {0.2, 0.2},
    [JM_NODE_IO_PRESSURE] = {0.02, 0.02},
    [JM_NODE_MEM_TOTAL] = {1000 * GIB, 0},
};

struct entity {
    int64_t sampled_ms;
    double counted[JM_METRIC_COUNT];
};

struct simulation {
    struct jm_sink sink;
    struct jm_encoder encoder;
    struct jm_buffer line;
    int64_t time_ms;
    unsigned short seed[3];
    struct entity entities[JM_SCOPE_COUNT][PROCESSES];
};

static void put(struct jm_sink *sink, const struct jm_record *record)
{
    struct simulation *run = JM_CONTAINER_OF(sink, struct simulation, sink);
    run->line.length = 0;
    jm_encode(&run->encoder, record, &run->line);
    if (run->line.failed || fwrite(run->line.bytes, 1, run->line.length, stdout) < run->line.length)
        err(1, "cannot write");
}

static void sample(struct simulation *run, enum jm_scope scope, int gpu, int process)
{
    struct entity *entity = &run->entities[scope][JM_MAX(JM_MAX(gpu, process), 0)];
    double step_s = (double)(run->time_ms - entity->sampled_ms) / 1000;
    double before_s = scope == JM_SCOPE_GPU || scope == JM_SCOPE_NODE ? MONTH_S : 0;
    struct jm_sample sample;
    jm_sample_start(&sample, scope, gpu, process);
    JM_FOR_EACH_METRIC (metric, scope) {
        double number =
            signals[metric].level + signals[metric].spread * (2 * erand48(run->seed) - 1);
        if (jm_metrics[metric].kind == JM_COUNTER)
            number =
                signals[metric].level * before_s + (entity->counted[metric] += number * step_s);
        sample.values[metric] = jm_value_of(metric, number);
    }
    /* The driver's accounting is off, as it is by default. */
    sample.values[JM_GPU_PROCESS_PEAK_MEMORY] = (struct jm_value){0};
    entity->sampled_ms = run->time_ms;
    jm_emit(&run->sink, JM_RECORD_SAMPLE, &sample);
}

static void declare(struct jm_sink *sink, int node)
{
    jm_emit(sink, JM_RECORD_LIMITS,
            &(struct jm_limits){.node_cpus = 64, .millicpus = 32000, .memory_bytes = 512 * GIB});
    jm_emit_note(sink, JM_RECORD_SOURCE, JM_JOB_CPU_TIME, JM_NONE, "cgroup");
    jm_emit_note(sink, JM_RECORD_SOURCE, JM_JOB_PEAK_MEMORY, JM_NONE, "cgroup");
    for (int id = 0; id < GPUS; id++) {
        struct jm_gpu gpu = {id,
                             id,
                             JM_NONE,
                             JM_NONE,
                             .name = "NVIDIA H100 80GB HBM3",
                             .counters = "gpm",
                             .compute_capability = 90,
                             .memory_bytes = 80 * GIB,
                             .in_job = true};
        jm_text_format(gpu.uuid, sizeof gpu.uuid, "GPU-%08d-0000-0000-0000-%012d", node, id);
        jm_emit(sink, JM_RECORD_GPU, &gpu);
    }
    for (int id = 0; id < PROCESSES; id++)
        jm_emit(sink, JM_RECORD_PROCESS,
                &(struct jm_process){id, .pid = 1000 + id, .uid = 1000, .known = true,
                                     .in_job = true, .name = "python",
                                     .command = "python train.py"});
}

static void tick(struct simulation *run)
{
    int64_t step_ms = run->time_ms - run->entities[JM_SCOPE_JOB][0].sampled_ms;
    int64_t pause_ms = run->time_ms - run->entities[JM_SCOPE_PROCESS][0].sampled_ms;
    jm_emit(&run->sink, JM_RECORD_TICK, &run->time_ms);
    for (int gpu = 0; gpu < GPUS; gpu++) {
        sample(run, JM_SCOPE_GPU, gpu, JM_NONE);
        sample(run, JM_SCOPE_GPU_PROCESS, gpu, gpu);
    }
    sample(run, JM_SCOPE_JOB, JM_NONE, JM_NONE);
    sample(run, JM_SCOPE_NODE, JM_NONE, JM_NONE);
    for (int process = 0; pause_ms >= jm_process_pause_ms(step_ms) && process < PROCESSES;
         process++)
        sample(run, JM_SCOPE_PROCESS, JM_NONE, process);
    jm_emit(&run->sink, JM_RECORD_TICK_END, NULL);
}

int main(int argc, char **argv)
{
    if (argc != 5)
        errx(2, "give SECONDS INTERVAL_MS NODE NODES");
    int64_t end_ms = strtoll(argv[1], NULL, 10) * 1000;
    int64_t interval_ms = strtoll(argv[2], NULL, 10);
    int node = (int)strtol(argv[3], NULL, 10);
    struct simulation run = {.sink.put = put, .seed = {(unsigned short)node}};
    struct jm_header header = {.origin = "simulation",
                               .job_key = "simulation",
                               .node_count = (int)strtol(argv[4], NULL, 10),
                               .target = JM_TARGET_COMMAND,
                               .start_kind = JM_START_ZONED,
                               .start_unix_ms = 1767623538250,
                               .interval_ms = jm_interval_at(interval_ms, 0)};
    jm_text_format(header.node, sizeof header.node, "n%d", node);
    jm_arguments_add(&header.command, "train");
    jm_emit(&run.sink, JM_RECORD_HEADER, &header);
    declare(&run.sink, node);
    for (; run.time_ms <= end_ms; run.time_ms = jm_deadline_after(interval_ms, run.time_ms))
        tick(&run);
    jm_emit(&run.sink, JM_RECORD_END, &(struct jm_end){end_ms, JM_END_EXIT, 0, JM_NONE});
    return fclose(stdout) != 0;
}
