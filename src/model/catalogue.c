#include "model/catalogue.h"

#include <string.h>

/* Raw values stay exact in a double, and sums of a thousand of them fit an int64_t. */
#define EXACT_MAX (INT64_C(1) << 53)

static const struct jm_unit percent = {"percent", 0.1, 1000};
static const struct jm_unit bytes = {"bytes", 1024, INT64_C(1) << 38};
static const struct jm_unit exact_bytes = {"bytes", 1, EXACT_MAX};
/* So that a counter stands still on a quiet node, and takes no room in a recording. */
static const struct jm_unit coarse_bytes = {"bytes", 1 << 20, INT64_C(1) << 32};
static const struct jm_unit byte_rate = {"bytes/s", 1024, INT64_C(1) << 34};
static const struct jm_unit seconds = {"seconds", 1e-3, EXACT_MAX};
static const struct jm_unit watts = {"watts", 1e-3, INT64_C(10000000)};
static const struct jm_unit joules = {"joules", 1e-3, EXACT_MAX};
static const struct jm_unit celsius = {"celsius", 1, 200};
static const struct jm_unit megahertz = {"MHz", 1, 50000};
static const struct jm_unit count = {"", 1, EXACT_MAX};
static const struct jm_unit bits = {"", 1, INT32_MAX};

const struct jm_metric_info jm_metrics[JM_METRIC_COUNT] = {
    [JM_GPU_PROCESS_SM_UTIL] = {"sm_util_pct", &percent, JM_GAUGE, JM_COST_TICK,
                                "Share of time in which a kernel of the process ran"},
    [JM_GPU_PROCESS_MEM_UTIL] = {"mem_util_pct", &percent, JM_GAUGE, JM_COST_TICK,
                                 "Share of time in which the process read or wrote GPU memory"},
    [JM_GPU_PROCESS_MEMORY] = {"memory_bytes", &bytes, JM_GAUGE, JM_COST_TICK,
                               "GPU memory that the process holds"},
    [JM_GPU_PROCESS_PEAK_MEMORY] = {"peak_memory_bytes", &bytes, JM_GAUGE, JM_COST_SLOW,
                                    "Exact peak of that, where the driver's accounting is on"},

    [JM_PROCESS_CPU_TIME] = {"cpu_time_s", &seconds, JM_COUNTER, JM_COST_TICK,
                             "CPU time of the process, without its children"},
    [JM_PROCESS_CPU_SYSTEM] = {"cpu_system_s", &seconds, JM_COUNTER, JM_COST_TICK,
                               "The part of that spent in the kernel"},
    [JM_PROCESS_RSS] = {"rss_bytes", &bytes, JM_GAUGE, JM_COST_TICK,
                        "Resident memory, shared pages included"},
    [JM_PROCESS_PEAK_RSS] = {"peak_rss_bytes", &bytes, JM_GAUGE, JM_COST_TICK,
                             "Highest resident memory so far"},
    [JM_PROCESS_THREADS] = {"threads", &count, JM_GAUGE, JM_COST_TICK, "Threads"},
    [JM_PROCESS_MAJOR_FAULTS] = {"major_faults", &count, JM_COUNTER, JM_COST_TICK,
                                 "Page faults that waited for storage"},
    [JM_PROCESS_SWAP] = {"swap_bytes", &bytes, JM_GAUGE, JM_COST_TICK, "Memory swapped out"},
    [JM_PROCESS_READ] = {"read_bytes", &exact_bytes, JM_COUNTER, JM_COST_TICK,
                         "Bytes read by system calls, also by children that it reaped"},
    [JM_PROCESS_WRITE] = {"write_bytes", &exact_bytes, JM_COUNTER, JM_COST_TICK,
                          "Bytes written by system calls, also by children that it reaped"},
    [JM_PROCESS_DISK_READ] = {"disk_read_bytes", &exact_bytes, JM_COUNTER, JM_COST_TICK,
                              "Bytes fetched from storage, also by children that it reaped"},
    [JM_PROCESS_DISK_WRITE] = {"disk_write_bytes", &exact_bytes, JM_COUNTER, JM_COST_TICK,
                               "Bytes sent to storage, also by children that it reaped"},
    [JM_PROCESS_PSS] = {"pss_bytes", &bytes, JM_GAUGE, JM_COST_BUDGET,
                        "Resident memory, each shared page split among its sharers"},

    [JM_GPU_UTIL] = {"util_pct", &percent, JM_GAUGE, JM_COST_TICK,
                     "Share of time in which any kernel ran, however small"},
    [JM_GPU_MEM_UTIL] = {"mem_util_pct", &percent, JM_GAUGE, JM_COST_TICK,
                         "Share of time with memory traffic; not how full memory is"},
    [JM_GPU_POWER] = {"power_w", &watts, JM_GAUGE, JM_COST_TICK, "Board power draw"},
    [JM_GPU_ENERGY] = {"energy_j", &joules, JM_COUNTER, JM_COST_TICK,
                       "Energy that the board has used"},
    [JM_GPU_TEMP] = {"temp_c", &celsius, JM_GAUGE, JM_COST_TICK, "GPU temperature"},
    [JM_GPU_SM_CLOCK] = {"sm_clock_mhz", &megahertz, JM_GAUGE, JM_COST_TICK, "SM clock"},
    [JM_GPU_MEM_TEMP] = {"mem_temp_c", &celsius, JM_GAUGE, JM_COST_TICK, "Memory temperature"},
    [JM_GPU_SM_ACTIVE] = {"sm_active_pct", &percent, JM_GAUGE, JM_COST_COUNTERS,
                          "Share of cycles in which an SM had work, over all SMs"},
    [JM_GPU_SM_OCCUPANCY] = {"sm_occupancy_pct", &percent, JM_GAUGE, JM_COST_COUNTERS,
                             "Resident warps as a share of the most that fit"},
    [JM_GPU_TENSOR_ACTIVE] = {"tensor_active_pct", &percent, JM_GAUGE, JM_COST_COUNTERS,
                              "Share of cycles in which tensor cores were busy"},
    [JM_GPU_DRAM_ACTIVE] = {"dram_active_pct", &percent, JM_GAUGE, JM_COST_COUNTERS,
                            "Share of memory bandwidth in use"},
    [JM_GPU_GRAPHICS_ACTIVE] = {"graphics_active_pct", &percent, JM_GAUGE, JM_COST_COUNTERS,
                                "Share of cycles in which the compute engine had work"},
    [JM_GPU_FP16_ACTIVE] = {"fp16_active_pct", &percent, JM_GAUGE, JM_COST_COUNTERS,
                            "Share of cycles with FP16 work outside tensor cores"},
    [JM_GPU_FP32_ACTIVE] = {"fp32_active_pct", &percent, JM_GAUGE, JM_COST_COUNTERS,
                            "Share of cycles with FP32 work outside tensor cores"},
    [JM_GPU_TENSOR_HMMA] = {"tensor_hmma_pct", &percent, JM_GAUGE, JM_COST_COUNTERS,
                            "Tensor activity on floats of 32 bits or fewer"},
    [JM_GPU_PCIE_TX] = {"pcie_tx_bytes_per_s", &byte_rate, JM_GAUGE, JM_COST_COUNTERS,
                        "PCIe traffic from the GPU"},
    [JM_GPU_PCIE_RX] = {"pcie_rx_bytes_per_s", &byte_rate, JM_GAUGE, JM_COST_COUNTERS,
                        "PCIe traffic to the GPU"},
    [JM_GPU_NVLINK_TX] = {"nvlink_tx_bytes_per_s", &byte_rate, JM_GAUGE, JM_COST_COUNTERS,
                          "NVLink or XGMI traffic from the GPU"},
    [JM_GPU_NVLINK_RX] = {"nvlink_rx_bytes_per_s", &byte_rate, JM_GAUGE, JM_COST_COUNTERS,
                          "NVLink or XGMI traffic to the GPU"},
    [JM_GPU_CLOCK_REASONS] = {"clock_reasons", &bits, JM_FLAGS, JM_COST_TICK,
                              "Why clocks are held down, as NVIDIA's bit mask"},
    [JM_GPU_POWER_VIOLATION] = {"power_violation_s", &seconds, JM_COUNTER, JM_COST_TICK,
                                "Time with clocks held down by the power limit"},
    [JM_GPU_FP64_ACTIVE] = {"fp64_active_pct", &percent, JM_GAUGE, JM_COST_COUNTERS,
                            "Share of cycles with FP64 work outside tensor cores"},
    [JM_GPU_TENSOR_IMMA] = {"tensor_imma_pct", &percent, JM_GAUGE, JM_COST_COUNTERS,
                            "Tensor activity on integers"},
    [JM_GPU_TENSOR_DFMA] = {"tensor_dfma_pct", &percent, JM_GAUGE, JM_COST_COUNTERS,
                            "Tensor activity on FP64"},
    [JM_GPU_MEM_USED] = {"mem_used_bytes", &bytes, JM_GAUGE, JM_COST_TICK, "GPU memory in use"},
    [JM_GPU_MEM_FREE] = {"mem_free_bytes", &bytes, JM_GAUGE, JM_COST_TICK, "GPU memory free"},
    [JM_GPU_LOW_UTILIZATION_VIOLATION] = {"low_utilization_violation_s", &seconds, JM_COUNTER,
                                          JM_COST_TICK,
                                          "Time with clocks held down for lack of work"},
    [JM_GPU_THERMAL_VIOLATION] = {"thermal_violation_s", &seconds, JM_COUNTER, JM_COST_TICK,
                                  "Time with clocks held down by heat"},
    [JM_GPU_RELIABILITY_VIOLATION] = {"reliability_violation_s", &seconds, JM_COUNTER, JM_COST_TICK,
                                      "Time with clocks held down by the voltage limit"},
    [JM_GPU_BOARD_LIMIT_VIOLATION] = {"board_limit_violation_s", &seconds, JM_COUNTER, JM_COST_TICK,
                                      "Time with clocks held down by the board's limit"},
    [JM_GPU_SYNC_BOOST_VIOLATION] = {"sync_boost_violation_s", &seconds, JM_COUNTER, JM_COST_TICK,
                                     "Time with clocks held down to match other GPUs"},
    [JM_GPU_MEM_CLOCK] = {"mem_clock_mhz", &megahertz, JM_GAUGE, JM_COST_SLOW, "Memory clock"},
    [JM_GPU_ENCODER] = {"encoder_pct", &percent, JM_GAUGE, JM_COST_SLOW,
                        "Video encoder utilisation"},
    [JM_GPU_DECODER] = {"decoder_pct", &percent, JM_GAUGE, JM_COST_SLOW,
                        "Video decoder utilisation"},
    [JM_GPU_JPEG] = {"jpeg_pct", &percent, JM_GAUGE, JM_COST_SLOW, "JPEG decoder utilisation"},
    [JM_GPU_OFA] = {"ofa_pct", &percent, JM_GAUGE, JM_COST_SLOW,
                    "Optical flow accelerator utilisation"},
    [JM_GPU_MEM_RESERVED] = {"mem_reserved_bytes", &bytes, JM_GAUGE, JM_COST_TICK,
                             "GPU memory that the driver keeps for itself"},
    [JM_GPU_POWER_LIMIT] = {"power_limit_w", &watts, JM_GAUGE, JM_COST_SLOW,
                            "Power limit in force"},
    [JM_GPU_ECC_SINGLE_BIT] = {"ecc_single_bit_errors", &count, JM_COUNTER, JM_COST_TICK,
                               "Corrected memory errors"},
    [JM_GPU_ECC_DOUBLE_BIT] = {"ecc_double_bit_errors", &count, JM_COUNTER, JM_COST_TICK,
                               "Uncorrected memory errors"},
    [JM_GPU_PCIE_REPLAYS] = {"pcie_replays", &count, JM_COUNTER, JM_COST_SLOW,
                             "PCIe packets that had to be sent again"},

    [JM_JOB_CPU_TIME] = {"cpu_time_s", &seconds, JM_COUNTER, JM_COST_TICK,
                         "CPU time of all the job's processes, ended ones too"},
    [JM_JOB_CPU_USER] = {"cpu_user_s", &seconds, JM_COUNTER, JM_COST_TICK,
                         "User CPU time, of the processes that the kernel accounted for"},
    [JM_JOB_CPU_SYSTEM] = {"cpu_system_s", &seconds, JM_COUNTER, JM_COST_TICK,
                           "System CPU time, of the processes that the kernel accounted for"},
    [JM_JOB_BUSIEST_THREAD] = {"busiest_thread_pct", &percent, JM_GAUGE, JM_COST_TICK,
                               "Share of a core used by the busiest main thread"},
    [JM_JOB_MONITOR_CPU_TIME] = {"monitor_cpu_time_s", &seconds, JM_COUNTER, JM_COST_TICK,
                                 "CPU time of jobmeter's own processes"},
    [JM_JOB_MEMORY] = {"memory_bytes", &bytes, JM_GAUGE, JM_COST_BUDGET,
                       "Memory in use, shared pages counted once, without unmapped page cache"},
    [JM_JOB_RSS] = {"rss_bytes", &bytes, JM_GAUGE, JM_COST_TICK,
                    "Resident memory summed over processes, so shared pages count again"},
    [JM_JOB_ANON_RSS] = {"anon_rss_bytes", &bytes, JM_GAUGE, JM_COST_TICK,
                         "The part of that which is neither mapped files nor shared memory"},
    [JM_JOB_READ] = {"read_bytes", &exact_bytes, JM_COUNTER, JM_COST_TICK,
                     "Bytes read by system calls, from files, pipes and cache alike"},
    [JM_JOB_WRITE] = {"write_bytes", &exact_bytes, JM_COUNTER, JM_COST_TICK,
                      "Bytes written by system calls, to files and pipes alike"},
    [JM_JOB_IO_WAITING] = {"io_waiting", &count, JM_GAUGE, JM_COST_TICK,
                           "Processes in uninterruptible sleep, mostly for storage"},
    [JM_JOB_DISK_READ] = {"disk_read_bytes", &exact_bytes, JM_COUNTER, JM_COST_TICK,
                          "Bytes fetched from storage"},
    [JM_JOB_DISK_WRITE] = {"disk_write_bytes", &exact_bytes, JM_COUNTER, JM_COST_TICK,
                           "Bytes sent to storage"},
    [JM_JOB_MAJOR_FAULTS] = {"major_faults", &count, JM_COUNTER, JM_COST_TICK,
                             "Page faults that waited for storage"},
    [JM_JOB_PEAK_MEMORY] = {"peak_memory_bytes", &bytes, JM_GAUGE, JM_COST_BUDGET,
                            "Highest memory_bytes so far, spikes between ticks included"},
    [JM_JOB_THREADS] = {"threads", &count, JM_GAUGE, JM_COST_TICK, "Threads of all processes"},
    [JM_JOB_ROOT_THREADS] = {"root_threads", &count, JM_GAUGE, JM_COST_TICK,
                             "Threads of the command or pid that was named"},
    [JM_JOB_PROCESSES] = {"processes", &count, JM_GAUGE, JM_COST_TICK, "Live processes"},
    [JM_JOB_SWAP] = {"swap_bytes", &bytes, JM_GAUGE, JM_COST_TICK, "Memory swapped out"},
    [JM_JOB_MONITOR_MEMORY] = {"monitor_memory_bytes", &bytes, JM_GAUGE, JM_COST_SLOW,
                               "Resident memory of jobmeter's sampler and GPU worker"},
    [JM_JOB_CGROUP_MEMORY] = {"cgroup_memory_bytes", &bytes, JM_GAUGE, JM_COST_TICK,
                              "Memory charged to the job's cgroup, page cache included"},
    [JM_JOB_CPU_PRESSURE] = {"cpu_pressure_s", &seconds, JM_COUNTER, JM_COST_TICK,
                             "Time in which a task of the cgroup waited for a core"},
    [JM_JOB_IO_PRESSURE] = {"io_pressure_s", &seconds, JM_COUNTER, JM_COST_TICK,
                            "Time in which a task of the cgroup waited for storage"},
    [JM_JOB_MEMORY_PRESSURE] = {"memory_pressure_s", &seconds, JM_COUNTER, JM_COST_TICK,
                                "Time in which a task of the cgroup waited for memory"},
    [JM_JOB_CPU_THROTTLED] = {"cpu_throttled_s", &seconds, JM_COUNTER, JM_COST_TICK,
                              "Time held back by the cgroup's CPU quota"},
    [JM_JOB_CGROUP_PEAK_MEMORY] = {"cgroup_peak_memory_bytes", &bytes, JM_GAUGE, JM_COST_TICK,
                                   "Highest cgroup_memory_bytes in the cgroup's life"},
    [JM_JOB_OOM_KILLS] = {"oom_kills", &count, JM_COUNTER, JM_COST_TICK,
                          "Processes of the cgroup killed for lack of memory"},
    [JM_JOB_CGROUP_HELD_MEMORY] =
        {"cgroup_held_bytes", &bytes, JM_GAUGE, JM_COST_TICK,
         "What the cgroup's limit counts and the kernel cannot give back"},
    [JM_JOB_TMPFS] = {"tmpfs_bytes", &bytes, JM_GAUGE, JM_COST_TICK,
                      "The cgroup's files in tmpfs, such as /dev/shm, and shared memory"},

    [JM_NODE_CPU_TIME] = {"cpu_time_s", &seconds, JM_COUNTER, JM_COST_TICK,
                          "Busy time of all cores"},
    [JM_NODE_MEM_USED] = {"mem_used_bytes", &bytes, JM_GAUGE, JM_COST_TICK,
                          "Memory that is neither free nor buffers nor cache"},
    [JM_NODE_MEM_AVAILABLE] = {"mem_available_bytes", &bytes, JM_GAUGE, JM_COST_TICK,
                               "Memory that new work could have without swapping"},
    [JM_NODE_CPU_PRESSURE] = {"cpu_pressure_s", &seconds, JM_COUNTER, JM_COST_TICK,
                              "Time in which a task waited for a core"},
    [JM_NODE_IO_WAIT] = {"io_wait_s", &seconds, JM_COUNTER, JM_COST_TICK,
                         "Idle time of cores with storage requests pending"},
    [JM_NODE_IO_PRESSURE] = {"io_pressure_s", &seconds, JM_COUNTER, JM_COST_TICK,
                             "Time in which a task waited for storage"},
    [JM_NODE_MEMORY_PRESSURE] = {"memory_pressure_s", &seconds, JM_COUNTER, JM_COST_TICK,
                                 "Time in which a task waited for memory"},
    [JM_NODE_SWAP_USED] = {"swap_used_bytes", &bytes, JM_GAUGE, JM_COST_TICK, "Swap in use"},
    [JM_NODE_MEM_TOTAL] = {"mem_total_bytes", &bytes, JM_GAUGE, JM_COST_TICK, "Memory installed"},
    [JM_NODE_TMPFS] = {"tmpfs_bytes", &bytes, JM_GAUGE, JM_COST_TICK,
                       "Files in tmpfs, and shared memory"},
    [JM_NODE_ETHERNET_RX] = {"ethernet_rx_bytes", &coarse_bytes, JM_COUNTER, JM_COST_TICK,
                             "Bytes received over Ethernet, by all jobs"},
    [JM_NODE_ETHERNET_TX] = {"ethernet_tx_bytes", &coarse_bytes, JM_COUNTER, JM_COST_TICK,
                             "Bytes sent over Ethernet, by all jobs"},
    [JM_NODE_INFINIBAND_RX] = {"infiniband_rx_bytes", &coarse_bytes, JM_COUNTER, JM_COST_TICK,
                               "Bytes received over InfiniBand or RoCE, by all jobs"},
    [JM_NODE_INFINIBAND_TX] = {"infiniband_tx_bytes", &coarse_bytes, JM_COUNTER, JM_COST_TICK,
                               "Bytes sent over InfiniBand or RoCE, by all jobs"},
    [JM_NODE_CPU_ENERGY] = {"cpu_energy_j", &joules, JM_COUNTER, JM_COST_TICK,
                            "Energy of all the node's CPUs and their memory"},
    [JM_NODE_ENERGY] = {"node_energy_j", &joules, JM_COUNTER, JM_COST_TICK,
                        "Energy of the whole node, with its GPUs"},
};

const struct jm_scope_info jm_scopes[JM_SCOPE_COUNT] = {
    [JM_SCOPE_GPU_PROCESS] = {"gpu_process", 0, JM_GPU_PROCESS_METRICS_END},
    [JM_SCOPE_PROCESS] = {"process", JM_GPU_PROCESS_METRICS_END, JM_PROCESS_METRICS_END},
    [JM_SCOPE_GPU] = {"gpu", JM_PROCESS_METRICS_END, JM_GPU_METRICS_END},
    [JM_SCOPE_JOB] = {"job", JM_GPU_METRICS_END, JM_JOB_METRICS_END},
    [JM_SCOPE_NODE] = {"node", JM_JOB_METRICS_END, JM_METRIC_COUNT},
};

const char *const jm_metric_kind_names[] = {
    [JM_GAUGE] = "gauge",
    [JM_COUNTER] = "counter",
    [JM_FLAGS] = "flags",
};

const char *const jm_metric_cost_names[] = {
    [JM_COST_TICK] = "tick",
    [JM_COST_SLOW] = "slow",
    [JM_COST_COUNTERS] = "counters",
    [JM_COST_BUDGET] = "budget",
};

enum jm_scope jm_metric_scope(enum jm_metric metric)
{
    enum jm_scope scope = 0;
    while (scope < JM_SCOPE_NODE && metric >= jm_scopes[scope].end)
        scope++;
    return scope;
}

enum jm_metric jm_metric_find(enum jm_scope scope, const char *name)
{
    JM_FOR_EACH_METRIC (metric, scope)
        if (strcmp(jm_metrics[metric].name, name) == 0)
            return metric;
    return JM_METRIC_COUNT;
}

enum jm_scope jm_scope_find(const char *name)
{
    enum jm_scope scope = 0;
    while (scope < JM_SCOPE_COUNT && strcmp(jm_scopes[scope].name, name) != 0)
        scope++;
    return scope;
}
