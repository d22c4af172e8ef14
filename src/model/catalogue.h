/* The metric catalogue. Every output loops over it. */
#ifndef JM_MODEL_CATALOGUE_H
#define JM_MODEL_CATALOGUE_H

#include <stdint.h>

enum jm_scope {
    JM_SCOPE_GPU_PROCESS, /* one process's use of one GPU */
    JM_SCOPE_PROCESS,
    JM_SCOPE_GPU,
    JM_SCOPE_JOB, /* the target's processes on this node, together */
    JM_SCOPE_NODE,
    JM_SCOPE_COUNT
};

/*
 * Arrays of values are indexed by these ids and end with their scope, so the scopes with the most
 * entities come first. Within a scope, what changes most often comes first, because a recording
 * leaves out the unchanged end of a row. Recordings name their columns: the order may change.
 */
enum jm_metric {
    JM_GPU_PROCESS_SM_UTIL,
    JM_GPU_PROCESS_MEM_UTIL,
    JM_GPU_PROCESS_MEMORY,
    JM_GPU_PROCESS_PEAK_MEMORY,
    JM_GPU_PROCESS_METRICS_END,

    JM_PROCESS_CPU_TIME = JM_GPU_PROCESS_METRICS_END,
    JM_PROCESS_CPU_SYSTEM,
    JM_PROCESS_RSS,
    JM_PROCESS_PEAK_RSS,
    JM_PROCESS_THREADS,
    JM_PROCESS_MAJOR_FAULTS,
    JM_PROCESS_SWAP,
    JM_PROCESS_READ,
    JM_PROCESS_WRITE,
    JM_PROCESS_DISK_READ,
    JM_PROCESS_DISK_WRITE,
    JM_PROCESS_PSS,
    JM_PROCESS_METRICS_END,

    JM_GPU_UTIL = JM_PROCESS_METRICS_END,
    JM_GPU_MEM_UTIL,
    JM_GPU_POWER,
    JM_GPU_ENERGY,
    JM_GPU_TEMP,
    JM_GPU_SM_CLOCK,
    JM_GPU_MEM_TEMP,
    JM_GPU_SM_ACTIVE,
    JM_GPU_SM_OCCUPANCY,
    JM_GPU_TENSOR_ACTIVE,
    JM_GPU_DRAM_ACTIVE,
    JM_GPU_GRAPHICS_ACTIVE,
    JM_GPU_FP16_ACTIVE,
    JM_GPU_FP32_ACTIVE,
    JM_GPU_TENSOR_HMMA,
    JM_GPU_PCIE_TX,
    JM_GPU_PCIE_RX,
    JM_GPU_NVLINK_TX,
    JM_GPU_NVLINK_RX,
    JM_GPU_CLOCK_REASONS,
    JM_GPU_POWER_VIOLATION,
    JM_GPU_FP64_ACTIVE,
    JM_GPU_TENSOR_IMMA,
    JM_GPU_TENSOR_DFMA,
    JM_GPU_MEM_USED,
    JM_GPU_MEM_FREE,
    JM_GPU_LOW_UTILIZATION_VIOLATION,
    JM_GPU_THERMAL_VIOLATION,
    JM_GPU_RELIABILITY_VIOLATION,
    JM_GPU_BOARD_LIMIT_VIOLATION,
    JM_GPU_SYNC_BOOST_VIOLATION,
    JM_GPU_MEM_CLOCK,
    JM_GPU_ENCODER,
    JM_GPU_DECODER,
    JM_GPU_JPEG,
    JM_GPU_OFA,
    JM_GPU_MEM_RESERVED,
    JM_GPU_POWER_LIMIT,
    JM_GPU_ECC_SINGLE_BIT,
    JM_GPU_ECC_DOUBLE_BIT,
    JM_GPU_PCIE_REPLAYS,
    JM_GPU_METRICS_END,

    JM_JOB_CPU_TIME = JM_GPU_METRICS_END,
    JM_JOB_CPU_USER,
    JM_JOB_CPU_SYSTEM,
    JM_JOB_BUSIEST_THREAD,
    JM_JOB_MONITOR_CPU_TIME,
    JM_JOB_MEMORY,
    JM_JOB_RSS,
    JM_JOB_ANON_RSS,
    JM_JOB_READ,
    JM_JOB_WRITE,
    JM_JOB_IO_WAITING,
    JM_JOB_DISK_READ,
    JM_JOB_DISK_WRITE,
    JM_JOB_MAJOR_FAULTS,
    JM_JOB_PEAK_MEMORY,
    JM_JOB_THREADS,
    JM_JOB_ROOT_THREADS,
    JM_JOB_PROCESSES,
    JM_JOB_SWAP,
    JM_JOB_MONITOR_MEMORY,
    JM_JOB_CGROUP_MEMORY,
    JM_JOB_CPU_PRESSURE,
    JM_JOB_IO_PRESSURE,
    JM_JOB_MEMORY_PRESSURE,
    JM_JOB_CPU_THROTTLED,
    JM_JOB_CGROUP_PEAK_MEMORY,
    JM_JOB_OOM_KILLS,
    JM_JOB_CGROUP_HELD_MEMORY,
    JM_JOB_TMPFS,
    JM_JOB_METRICS_END,

    JM_NODE_CPU_TIME = JM_JOB_METRICS_END,
    JM_NODE_MEM_USED,
    JM_NODE_MEM_AVAILABLE,
    JM_NODE_CPU_PRESSURE,
    JM_NODE_IO_WAIT,
    JM_NODE_IO_PRESSURE,
    JM_NODE_MEMORY_PRESSURE,
    JM_NODE_SWAP_USED,
    JM_NODE_MEM_TOTAL,
    JM_NODE_TMPFS,
    JM_NODE_ETHERNET_RX,
    JM_NODE_ETHERNET_TX,
    JM_NODE_INFINIBAND_RX,
    JM_NODE_INFINIBAND_TX,
    JM_NODE_CPU_ENERGY,
    JM_NODE_ENERGY,
    JM_METRIC_COUNT
};

enum jm_metric_kind {
    JM_GAUGE,
    JM_COUNTER, /* of a job or process: from 0 at the start of the recording; else from anywhere */
    JM_FLAGS    /* a set of bits, which has no mean */
};

enum jm_metric_cost {
    JM_COST_TICK,     /* read on every tick */
    JM_COST_SLOW,     /* read every few ticks; the last reading stands in between */
    JM_COST_COUNTERS, /* needs GPM or DCGM */
    JM_COST_BUDGET    /* reading it slows the job, so it is read on a time budget */
};

/* The bits of JM_GPU_CLOCK_REASONS. They are NVIDIA's, as logs print them too. */
enum jm_clock_reason {
    JM_CLOCK_IDLE = 0x1,
    JM_CLOCK_APPLICATION_SETTING = 0x2,
    JM_CLOCK_POWER_CAP = 0x4,
    JM_CLOCK_HARDWARE_SLOWDOWN = 0x8,
    JM_CLOCK_SYNC_BOOST = 0x10,
    JM_CLOCK_SOFTWARE_THERMAL = 0x20,
    JM_CLOCK_HARDWARE_THERMAL = 0x40,
    JM_CLOCK_POWER_BRAKE = 0x80,
    JM_CLOCK_DISPLAY = 0x100
};

struct jm_unit {
    const char *name; /* "percent", "bytes", "watts"; empty for a plain count */
    double scale;     /* a raw value times this is in the named unit */
    int64_t max_raw;  /* anything above, or below 0, is nonsense */
};

struct jm_metric_info {
    const char *name; /* unique within its scope; ends with the unit */
    const struct jm_unit *unit;
    enum jm_metric_kind kind;
    enum jm_metric_cost cost;
    const char *help;
};

struct jm_scope_info {
    const char *name;
    enum jm_metric first, end;
};

extern const struct jm_metric_info jm_metrics[JM_METRIC_COUNT];
extern const struct jm_scope_info jm_scopes[JM_SCOPE_COUNT];
extern const char *const jm_metric_kind_names[];
extern const char *const jm_metric_cost_names[];

#define JM_FOR_EACH_METRIC(metric, scope)                                                          \
    for (enum jm_metric metric = jm_scopes[scope].first; (metric) < jm_scopes[scope].end;          \
         (metric)++)

enum jm_scope jm_metric_scope(enum jm_metric metric);

/* JM_METRIC_COUNT when the scope has no such metric. */
enum jm_metric jm_metric_find(enum jm_scope scope, const char *name);

/* JM_SCOPE_COUNT when there is no such scope. */
enum jm_scope jm_scope_find(const char *name);

#endif
