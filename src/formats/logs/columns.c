#include "formats/logs/columns.h"

#include <string.h>

#include "base/array.h"

const char *const jm_log_format_names[JM_LOG_FORMAT_COUNT] = {
    [JM_LOG_DMON] = "nvidia-smi dmon",
    [JM_LOG_QUERY] = "nvidia-smi --query-gpu",
    [JM_LOG_DCGMI] = "dcgmi dmon",
    [JM_LOG_GPU_COLLECT] = "gpu_collect.py",
    [JM_LOG_RESOURCE_MONITOR] = "resource_monitor.py",
};

enum {
    DMON = 1 << JM_LOG_DMON,
    QUERY = 1 << JM_LOG_QUERY,
    DCGMI = 1 << JM_LOG_DCGMI,
    COLLECT = 1 << JM_LOG_GPU_COLLECT,
    RESOURCE = 1 << JM_LOG_RESOURCE_MONITOR
};

#define VALUE(name, formats, metric, unit)                                                         \
    {                                                                                              \
        name, formats, JM_LOG_VALUE, metric, unit, 0                                               \
    }
#define REASON(name, formats, bit)                                                                 \
    {                                                                                              \
        name, formats, JM_LOG_CLOCK_REASON, JM_GPU_CLOCK_REASONS, "count", bit                     \
    }

static const struct jm_log_meaning meanings[] = {
    /* nvidia-smi --query-gpu, by the names that it prints and those that it takes */
    {"timestamp", QUERY | COLLECT | RESOURCE, .role = JM_LOG_TIME},
    {"index", QUERY, .role = JM_LOG_ENTITY},
    {"uuid", QUERY | COLLECT | DCGMI, .role = JM_LOG_UUID},
    {"gpu_uuid", QUERY, .role = JM_LOG_UUID},
    {"pci.bus_id", QUERY, .role = JM_LOG_BUS},
    {"gpu_bus_id", QUERY, .role = JM_LOG_BUS},
    {"name", QUERY, .role = JM_LOG_NAME},
    {"gpu_name", QUERY, .role = JM_LOG_NAME},
    {"driver_version", QUERY, .role = JM_LOG_DRIVER},
    {"compute_cap", QUERY, .role = JM_LOG_CAPABILITY},
    {"hostname", QUERY, .role = JM_LOG_HOST},
    {"pid", QUERY | DMON, .role = JM_LOG_PID},
    {"memory.total", QUERY, JM_LOG_GPU_MEMORY, JM_GPU_MEM_USED, "MiB", 0},
    VALUE("utilization.gpu", QUERY, JM_GPU_UTIL, "%"),
    VALUE("utilization.memory", QUERY, JM_GPU_MEM_UTIL, "%"),
    VALUE("utilization.encoder", QUERY, JM_GPU_ENCODER, "%"),
    VALUE("utilization.decoder", QUERY, JM_GPU_DECODER, "%"),
    VALUE("utilization.jpeg", QUERY, JM_GPU_JPEG, "%"),
    VALUE("utilization.ofa", QUERY, JM_GPU_OFA, "%"),
    VALUE("memory.used", QUERY, JM_GPU_MEM_USED, "MiB"),
    VALUE("memory.free", QUERY, JM_GPU_MEM_FREE, "MiB"),
    VALUE("memory.reserved", QUERY, JM_GPU_MEM_RESERVED, "MiB"),
    VALUE("power.draw", QUERY, JM_GPU_POWER, "W"),
    VALUE("power.draw.average", QUERY, JM_GPU_POWER, "W"),
    VALUE("power.draw.instant", QUERY, JM_GPU_POWER, "W"),
    VALUE("enforced.power.limit", QUERY, JM_GPU_POWER_LIMIT, "W"),
    VALUE("power.limit", QUERY, JM_GPU_POWER_LIMIT, "W"),
    VALUE("temperature.gpu", QUERY, JM_GPU_TEMP, "C"),
    VALUE("temperature.memory", QUERY, JM_GPU_MEM_TEMP, "C"),
    VALUE("clocks.current.sm", QUERY, JM_GPU_SM_CLOCK, "MHz"),
    VALUE("clocks.sm", QUERY, JM_GPU_SM_CLOCK, "MHz"),
    VALUE("clocks.current.graphics", QUERY, JM_GPU_SM_CLOCK, "MHz"),
    VALUE("clocks.gr", QUERY, JM_GPU_SM_CLOCK, "MHz"),
    VALUE("clocks.current.memory", QUERY, JM_GPU_MEM_CLOCK, "MHz"),
    VALUE("clocks.mem", QUERY, JM_GPU_MEM_CLOCK, "MHz"),
    VALUE("ecc.errors.corrected.volatile.total", QUERY, JM_GPU_ECC_SINGLE_BIT, "count"),
    VALUE("ecc.errors.uncorrected.volatile.total", QUERY, JM_GPU_ECC_DOUBLE_BIT, "count"),
    VALUE("clocks_event_reasons_counters.sw_power_cap", QUERY, JM_GPU_POWER_VIOLATION, "us"),
    VALUE("clocks_event_reasons_counters.sw_thermal_slowdown", QUERY, JM_GPU_THERMAL_VIOLATION,
          "us"),
    VALUE("clocks_event_reasons_counters.sync_boost", QUERY, JM_GPU_SYNC_BOOST_VIOLATION, "us"),
    VALUE("clocks_event_reasons.active", QUERY, JM_GPU_CLOCK_REASONS, "count"),
    REASON("clocks_event_reasons.gpu_idle", QUERY, JM_CLOCK_IDLE),
    REASON("clocks_event_reasons.applications_clocks_setting", QUERY, JM_CLOCK_APPLICATION_SETTING),
    REASON("clocks_event_reasons.sw_power_cap", QUERY, JM_CLOCK_POWER_CAP),
    REASON("clocks_event_reasons.hw_slowdown", QUERY, JM_CLOCK_HARDWARE_SLOWDOWN),
    REASON("clocks_event_reasons.hw_thermal_slowdown", QUERY, JM_CLOCK_HARDWARE_THERMAL),
    REASON("clocks_event_reasons.hw_power_brake_slowdown", QUERY, JM_CLOCK_POWER_BRAKE),
    REASON("clocks_event_reasons.sw_thermal_slowdown", QUERY, JM_CLOCK_SOFTWARE_THERMAL),
    REASON("clocks_event_reasons.sync_boost", QUERY, JM_CLOCK_SYNC_BOOST),

    /* nvidia-smi dmon, and what gpu_collect.py keeps of it */
    {"date", DMON, .role = JM_LOG_DATE},
    {"time", DMON, .role = JM_LOG_TIME},
    {"gpu", DMON | COLLECT | DCGMI, .role = JM_LOG_ENTITY},
    VALUE("pwr", DMON | COLLECT, JM_GPU_POWER, "W"),
    VALUE("gtemp", DMON | COLLECT, JM_GPU_TEMP, "C"),
    VALUE("temp", DMON, JM_GPU_TEMP, "C"),
    VALUE("mtemp", DMON, JM_GPU_MEM_TEMP, "C"),
    VALUE("sm", DMON | COLLECT, JM_GPU_UTIL, "%"),
    VALUE("mem", DMON | COLLECT, JM_GPU_MEM_UTIL, "%"),
    VALUE("enc", DMON | COLLECT, JM_GPU_ENCODER, "%"),
    VALUE("dec", DMON | COLLECT, JM_GPU_DECODER, "%"),
    VALUE("jpg", DMON, JM_GPU_JPEG, "%"),
    VALUE("ofa", DMON, JM_GPU_OFA, "%"),
    VALUE("mclk", DMON | COLLECT, JM_GPU_MEM_CLOCK, "MHz"),
    VALUE("pclk", DMON | COLLECT, JM_GPU_SM_CLOCK, "MHz"),
    VALUE("fb", DMON, JM_GPU_MEM_USED, "MiB"),
    VALUE("sbecc", DMON, JM_GPU_ECC_SINGLE_BIT, "count"),
    VALUE("dbecc", DMON, JM_GPU_ECC_DOUBLE_BIT, "count"),
    VALUE("pci", DMON, JM_GPU_PCIE_REPLAYS, "count"),
    VALUE("gract", DMON, JM_GPU_GRAPHICS_ACTIVE, "%"),
    VALUE("smutil", DMON, JM_GPU_SM_ACTIVE, "%"),
    VALUE("smocc", DMON, JM_GPU_SM_OCCUPANCY, "%"),
    VALUE("mmaact", DMON, JM_GPU_TENSOR_ACTIVE, "%"),
    VALUE("hmmat", DMON, JM_GPU_TENSOR_HMMA, "%"),
    VALUE("immat", DMON, JM_GPU_TENSOR_IMMA, "%"),
    VALUE("dfmat", DMON, JM_GPU_TENSOR_DFMA, "%"),
    VALUE("dram", DMON, JM_GPU_DRAM_ACTIVE, "%"),
    VALUE("fp16", DMON, JM_GPU_FP16_ACTIVE, "%"),
    VALUE("fp32", DMON, JM_GPU_FP32_ACTIVE, "%"),
    VALUE("fp64", DMON, JM_GPU_FP64_ACTIVE, "%"),
    VALUE("pcitx", DMON, JM_GPU_PCIE_TX, "MiB/s"),
    VALUE("pcirx", DMON, JM_GPU_PCIE_RX, "MiB/s"),
    VALUE("txpci", DMON, JM_GPU_PCIE_TX, "MiB/s"),
    VALUE("rxpci", DMON, JM_GPU_PCIE_RX, "MiB/s"),
    VALUE("nvltx", DMON, JM_GPU_NVLINK_TX, "MiB/s"),
    VALUE("nvlrx", DMON, JM_GPU_NVLINK_RX, "MiB/s"),
    {"pviol", DMON, JM_LOG_TIME_SHARE, JM_GPU_POWER_VIOLATION, "%", 0},
    REASON("tviol", DMON, JM_CLOCK_SOFTWARE_THERMAL),

    /* dcgmi dmon */
    {"Entity", DCGMI, .role = JM_LOG_ENTITY},
    {"DVNAM", DCGMI, .role = JM_LOG_NAME},
    {"DRVER", DCGMI, .role = JM_LOG_DRIVER},
    {"FBTTL", DCGMI, JM_LOG_GPU_MEMORY, JM_GPU_MEM_USED, "MiB", 0},
    {"XIDER", DCGMI, JM_LOG_XID, JM_METRIC_COUNT, "count", 0},
    VALUE("GPUTL", DCGMI, JM_GPU_UTIL, "%"),
    VALUE("MCUTL", DCGMI, JM_GPU_MEM_UTIL, "%"),
    VALUE("ECUTL", DCGMI, JM_GPU_ENCODER, "%"),
    VALUE("DCUTL", DCGMI, JM_GPU_DECODER, "%"),
    VALUE("POWER", DCGMI, JM_GPU_POWER, "W"),
    VALUE("EPLMT", DCGMI, JM_GPU_POWER_LIMIT, "W"),
    VALUE("PMLMT", DCGMI, JM_GPU_POWER_LIMIT, "W"),
    VALUE("TOTEC", DCGMI, JM_GPU_ENERGY, "mJ"),
    VALUE("TMPTR", DCGMI, JM_GPU_TEMP, "C"),
    VALUE("MMTMP", DCGMI, JM_GPU_MEM_TEMP, "C"),
    VALUE("SMCLK", DCGMI, JM_GPU_SM_CLOCK, "MHz"),
    VALUE("MMCLK", DCGMI, JM_GPU_MEM_CLOCK, "MHz"),
    VALUE("DVCCTR", DCGMI, JM_GPU_CLOCK_REASONS, "count"),
    VALUE("FBUSD", DCGMI, JM_GPU_MEM_USED, "MiB"),
    VALUE("FBFRE", DCGMI, JM_GPU_MEM_FREE, "MiB"),
    VALUE("FBRSV", DCGMI, JM_GPU_MEM_RESERVED, "MiB"),
    VALUE("ESVTL", DCGMI, JM_GPU_ECC_SINGLE_BIT, "count"),
    VALUE("EDVTL", DCGMI, JM_GPU_ECC_DOUBLE_BIT, "count"),
    VALUE("RPCTR", DCGMI, JM_GPU_PCIE_REPLAYS, "count"),
    VALUE("PVIOL", DCGMI, JM_GPU_POWER_VIOLATION, "ns"),
    VALUE("TVIOL", DCGMI, JM_GPU_THERMAL_VIOLATION, "ns"),
    VALUE("SBVIO", DCGMI, JM_GPU_SYNC_BOOST_VIOLATION, "ns"),
    VALUE("BLVIO", DCGMI, JM_GPU_BOARD_LIMIT_VIOLATION, "ns"),
    VALUE("LUVIO", DCGMI, JM_GPU_LOW_UTILIZATION_VIOLATION, "ns"),
    VALUE("RVIOL", DCGMI, JM_GPU_RELIABILITY_VIOLATION, "ns"),
    VALUE("GRACT", DCGMI, JM_GPU_GRAPHICS_ACTIVE, "ratio"),
    VALUE("SMACT", DCGMI, JM_GPU_SM_ACTIVE, "ratio"),
    VALUE("SMOCC", DCGMI, JM_GPU_SM_OCCUPANCY, "ratio"),
    VALUE("TENSO", DCGMI, JM_GPU_TENSOR_ACTIVE, "ratio"),
    VALUE("THMMA", DCGMI, JM_GPU_TENSOR_HMMA, "ratio"),
    VALUE("TIMMA", DCGMI, JM_GPU_TENSOR_IMMA, "ratio"),
    VALUE("TDFMA", DCGMI, JM_GPU_TENSOR_DFMA, "ratio"),
    VALUE("DRAMA", DCGMI, JM_GPU_DRAM_ACTIVE, "ratio"),
    VALUE("FP16A", DCGMI, JM_GPU_FP16_ACTIVE, "ratio"),
    VALUE("FP32A", DCGMI, JM_GPU_FP32_ACTIVE, "ratio"),
    VALUE("FP64A", DCGMI, JM_GPU_FP64_ACTIVE, "ratio"),
    VALUE("PCITX", DCGMI, JM_GPU_PCIE_TX, "B/s"),
    VALUE("PCIRX", DCGMI, JM_GPU_PCIE_RX, "B/s"),
    VALUE("TXTPT", DCGMI, JM_GPU_PCIE_TX, "KB/s"),
    VALUE("RXTPT", DCGMI, JM_GPU_PCIE_RX, "KB/s"),
    VALUE("NVLTX", DCGMI, JM_GPU_NVLINK_TX, "B/s"),
    VALUE("NVLRX", DCGMI, JM_GPU_NVLINK_RX, "B/s"),

    /* resource_monitor.py */
    {"gpu_ids", RESOURCE, .role = JM_LOG_GPU_LIST},
    {"process_cpu_percent", RESOURCE, JM_LOG_TIME_SHARE, JM_JOB_CPU_TIME, "%", 0},
    {"system_memory_percent", RESOURCE, JM_LOG_NODE_MEMORY_SHARE, JM_NODE_MEM_TOTAL, "%", 0},
    VALUE("process_memory_mb", RESOURCE, JM_JOB_RSS, "MiB"),
    VALUE("process_threads", RESOURCE, JM_JOB_ROOT_THREADS, "count"),
    VALUE("system_memory_used_mb", RESOURCE, JM_NODE_MEM_USED, "MiB"),
    VALUE("system_memory_available_mb", RESOURCE, JM_NODE_MEM_AVAILABLE, "MiB"),
    VALUE("gpu_memory_used_mb", RESOURCE, JM_GPU_MEM_USED, "MiB"),
    VALUE("gpu_memory_free_mb", RESOURCE, JM_GPU_MEM_FREE, "MiB"),
    VALUE("gpu_utilization_percent", RESOURCE, JM_GPU_UTIL, "%"),

    /* Hand-written headers. A name with two likely meanings, such as mem_util, is left out. */
    {"datetime", 0, .role = JM_LOG_TIME},
    {"epoch", 0, .role = JM_LOG_TIME},
    {"ts", 0, .role = JM_LOG_TIME},
    {"elapsed", 0, .role = JM_LOG_TIME},
    {"gpu_index", 0, .role = JM_LOG_ENTITY},
    {"gpu_id", 0, .role = JM_LOG_ENTITY},
    {"idx", 0, .role = JM_LOG_ENTITY},
    {"host", 0, .role = JM_LOG_HOST},
    {"node", 0, .role = JM_LOG_HOST},
    {"mem_total", 0, JM_LOG_GPU_MEMORY, JM_GPU_MEM_USED, "MiB", 0},
    VALUE("gpu_utilization", 0, JM_GPU_UTIL, "%"),
    VALUE("gpu_util", 0, JM_GPU_UTIL, "%"),
    VALUE("util_gpu", 0, JM_GPU_UTIL, "%"),
    VALUE("utilization", 0, JM_GPU_UTIL, "%"),
    VALUE("util", 0, JM_GPU_UTIL, "%"),
    VALUE("mem_used", 0, JM_GPU_MEM_USED, "MiB"),
    VALUE("gpu_mem_used", 0, JM_GPU_MEM_USED, "MiB"),
    VALUE("gpu_memory_used", 0, JM_GPU_MEM_USED, "MiB"),
    VALUE("mem_free", 0, JM_GPU_MEM_FREE, "MiB"),
    VALUE("temperature", 0, JM_GPU_TEMP, "C"),
    VALUE("gpu_temp", 0, JM_GPU_TEMP, "C"),
    VALUE("sm_clock", 0, JM_GPU_SM_CLOCK, "MHz"),
    VALUE("mem_clock", 0, JM_GPU_MEM_CLOCK, "MHz"),
};

/* A letter in lower case or a digit; else 0. */
static char folded(char c)
{
    if (c >= 'A' && c <= 'Z')
        return (char)(c - 'A' + 'a');
    return (char)((c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') ? c : 0);
}

static bool is_spelled(const char *name, const char *key)
{
    for (; *name; name++)
        if (folded(*name) && folded(*name) != *key++)
            return false;
    return *key == '\0';
}

const struct jm_log_meaning *jm_log_meaning_find(struct jm_cell name, enum jm_log_format format)
{
    static const char old_start[] = "clocksthrottle";
    static const char new_start[] = "clocksevent";
    char letters[64] = "";
    size_t length = 0;
    for (size_t i = 0; i < name.length && length + 1 < sizeof letters; i++)
        if (folded(name.text[i]))
            letters[length++] = folded(name.text[i]);
    /* Drivers before 535 say clocks_throttle_reasons. */
    char *key = letters;
    if (strncmp(letters, old_start, strlen(old_start)) == 0)
        key =
            memcpy(letters + sizeof old_start - sizeof new_start, new_start, sizeof new_start - 1);
    const struct jm_log_meaning *found = NULL;
    for (size_t i = 0; i < JM_COUNT_OF(meanings); i++)
        if (is_spelled(meanings[i].name, key) && (!found || meanings[i].formats & 1U << format))
            found = &meanings[i];
    return found;
}
