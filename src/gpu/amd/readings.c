/* One device's readings: from its table where that has them, and else from the text files. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "gpu/amd/device.h"
#include "gpu/amd/files.h"

/* A read of the error counts queries the hardware, and clears its status registers. */
#define ERRORS_PAUSE_NS (10 * JM_NS_PER_S)
/* Radeons set a heat bit even when cold, so it counts only near a real limit. */
static const double HOT_C = 90;
static const uint64_t POWER_BITS = 0xff00ff, HEAT_BITS = UINT64_C(0xffff) << 32;

static const char not_given[] = "AMD's driver does not give it";
static const char not_now[] = "the driver gives no value for this GPU";
static const char asleep[] = "the GPU is asleep, and a read would wake it";
static const char of_board[] = "it belongs to the whole board";
static const char of_parts[] = "each part of the board has its own";

static const struct jm_counters_problem no_counters = {
    not_given, "only a profiler inside the job, such as rocprofv3, can measure it"};

static void set(struct jm_amd_device *device, enum jm_metric metric, double number)
{
    device->base.readings[metric] =
        isnan(number) ? jm_gpu_missing(JM_UNSUPPORTED, not_now) : jm_gpu_number(metric, number);
}

static void set_missing(struct jm_amd_device *device, enum jm_metric metric, const char *reason)
{
    device->base.readings[metric] = jm_gpu_missing(JM_UNSUPPORTED, reason);
}

static double table_or_file(const struct jm_amd_device *device, enum jm_amd_field field,
                            const char *folder, const char *file, double unit)
{
    double number = jm_amd_number(&device->table, field);
    return isnan(number) ? jm_amd_read_number(folder, file) * unit : number;
}

static double temperature_c(const struct jm_amd_device *device, enum jm_amd_field field,
                            const char *label, int usual_number)
{
    double celsius = jm_amd_number(&device->table, field);
    for (int number = 1; isnan(celsius) && !device->table.version && number <= 3; number++) {
        char file[32], text[32];
        snprintf(file, sizeof file, "temp%d_label", number);
        bool matches = jm_amd_read(device->hwmon, file, text, sizeof text) > 0
                           ? jm_text_starts_with(text, label)
                           : number == usual_number;
        snprintf(file, sizeof file, "temp%d_input", number);
        celsius = matches ? jm_amd_read_number(device->hwmon, file) / 1000 : NAN;
    }
    return celsius > 0 ? celsius : NAN; /* a card without the sensor has 0 */
}

/* Returns the hottest. */
static double read_temperatures(struct jm_amd_device *device)
{
    double edge = temperature_c(device, JM_AMD_EDGE_C, "edge", 1);
    double junction = temperature_c(device, JM_AMD_HOTSPOT_C, "junction", 2);
    double memory = temperature_c(device, JM_AMD_MEMORY_C, "mem", 3);
    if (!device->temperature_sensor && !isnan(fmax(edge, junction)))
        device->temperature_sensor = isnan(edge) ? "junction" : "edge";
    bool by_edge = device->temperature_sensor && strcmp(device->temperature_sensor, "edge") == 0;
    set(device, JM_GPU_TEMP, by_edge ? edge : junction);
    set(device, JM_GPU_MEM_TEMP, memory);
    return fmax(fmax(edge, junction), memory);
}

static void read_clocks_and_heat(struct jm_amd_device *device)
{
    double hottest_c = read_temperatures(device);
    struct jm_amd_value bits = device->table.values[JM_AMD_THROTTLE_BITS];
    int reasons = (bits.number & POWER_BITS ? JM_CLOCK_POWER_CAP : 0) |
                  (bits.number & HEAT_BITS && hottest_c >= HOT_C ? JM_CLOCK_SOFTWARE_THERMAL : 0);
    set(device, JM_GPU_CLOCK_REASONS, bits.bytes ? (double)reasons : NAN);
    set(device, JM_GPU_SM_CLOCK,
        table_or_file(device, JM_AMD_SHADER_MHZ, device->hwmon, "freq1_input", 1e-6));
    set(device, JM_GPU_MEM_CLOCK,
        table_or_file(device, JM_AMD_MEMORY_MHZ, device->hwmon, "freq2_input", 1e-6));
}

static void read_power(struct jm_amd_device *device)
{
    double watts = table_or_file(device, JM_AMD_POWER_W, device->hwmon, "power1_average", 1e-6);
    double limit_w = jm_amd_read_number(device->hwmon, "power1_cap") * 1e-6;
    double joules = jm_amd_number(&device->table, JM_AMD_ENERGY) / 65536;
    if (isnan(watts))
        watts = jm_amd_read_number(device->hwmon, "power1_input") * 1e-6;
    /* A second die whose partner was not found has zeros. */
    bool lacks_sensor = device->model.has_two_devices && watts == 0;
    set(device, JM_GPU_POWER, lacks_sensor ? NAN : watts);
    set(device, JM_GPU_POWER_LIMIT, limit_w > 0 ? limit_w : NAN);
    set(device, JM_GPU_ENERGY, joules > 0 ? joules : NAN);
    if (!device->model.has_energy_counter && device->table.version < 4)
        set_missing(device, JM_GPU_ENERGY, "this card's energy counter cannot be trusted");
}

static void read_activity(struct jm_amd_device *device)
{
    /* From the MI300 on, this is a share of the bandwidth; before, of the time. */
    bool is_bandwidth = device->table.version >= 4 || device->model.dies > 1;
    set(device, JM_GPU_UTIL,
        table_or_file(device, JM_AMD_BUSY_PCT, device->folder, "gpu_busy_percent", 1));
    set(device, is_bandwidth ? JM_GPU_DRAM_ACTIVE : JM_GPU_MEM_UTIL,
        table_or_file(device, JM_AMD_MEMORY_BUSY_PCT, device->folder, "mem_busy_percent", 1));
}

static void read_memory(struct jm_amd_device *device)
{
    double used = jm_amd_read_number(device->folder, "mem_info_vram_used");
    double total = jm_amd_read_number(device->folder, "mem_info_vram_total");
    bool has_own = total > 0 && total < 0x1p48 && !device->model.includes_cpu;
    if (has_own)
        device->base.info.memory_bytes = (int64_t)total;
    set(device, JM_GPU_MEM_USED, has_own ? used : NAN);
    set(device, JM_GPU_MEM_FREE, has_own ? total - used : NAN);
    if (device->model.includes_cpu || device->is_consumer_apu) {
        device->base.info.memory_bytes = 0;
        set_missing(device, JM_GPU_MEM_USED, JM_AMD_NO_OWN_MEMORY);
        set_missing(device, JM_GPU_MEM_FREE, JM_AMD_NO_OWN_MEMORY);
    }
}

/* NAN if either is missing, or if it has restarted. */
static double rise_of(const struct jm_amd_table *now, const struct jm_amd_table *before,
                      enum jm_amd_field field)
{
    struct jm_amd_value a = before->values[field], b = now->values[field];
    if (!a.bytes || a.bytes != b.bytes)
        return NAN;
    uint64_t mask = UINT64_MAX >> (64 - 8 * a.bytes), rise = (b.number - a.number) & mask;
    return rise > mask / 2 ? NAN : (double)rise;
}

static void read_rates(struct jm_amd_device *device, const struct jm_amd_table *before,
                       double seconds)
{
    const struct jm_amd_table *now = &device->table;
    double rounds = rise_of(now, before, JM_AMD_ROUNDS),
           hot = rise_of(now, before, JM_AMD_PROCHOT_ROUNDS);
    for (enum jm_amd_field field = JM_AMD_SOCKET_HEAT_ROUNDS; field <= JM_AMD_MEMORY_HEAT_ROUNDS;
         field++)
        hot = fmax(hot, rise_of(now, before, field));
    double capped = rise_of(now, before, JM_AMD_POWER_ROUNDS);
    device->power_violation_s += capped <= rounds && rounds > 0 ? capped / rounds * seconds : 0;
    device->thermal_violation_s += hot <= rounds && rounds > 0 ? hot / rounds * seconds : 0;
    bool counts = now->values[JM_AMD_ROUNDS].bytes;
    set(device, JM_GPU_POWER_VIOLATION,
        counts && now->values[JM_AMD_POWER_ROUNDS].bytes ? device->power_violation_s : NAN);
    set(device, JM_GPU_THERMAL_VIOLATION,
        counts && now->values[JM_AMD_SOCKET_HEAT_ROUNDS].bytes ? device->thermal_violation_s : NAN);
    set(device, JM_GPU_NVLINK_RX, rise_of(now, before, JM_AMD_XGMI_READ_KIB) * 1024 / seconds);
    set(device, JM_GPU_NVLINK_TX, rise_of(now, before, JM_AMD_XGMI_WRITTEN_KIB) * 1024 / seconds);
}

/* A block that has a count and cannot tell it now would make the sum fall and then rise. */
static void read_errors(struct jm_amd_device *device, int64_t now_ns)
{
    static const char *const files[] = {"ras/umc_err_count", "ras/gfx_err_count",
                                        "ras/sdma_err_count", "ras/xgmi_wafl_err_count"};
    if (now_ns < device->next_errors_ns)
        return;
    device->next_errors_ns = now_ns + ERRORS_PAUSE_NS;
    double corrected = 0, uncorrected = 0;
    unsigned answered = 0;
    for (size_t i = 0; i < JM_COUNT_OF(files); i++) {
        char text[128];
        if (jm_amd_read(device->folder, files[i], text, sizeof text) <= 0 || !strstr(text, "ue:"))
            continue;
        answered |= 1U << i;
        corrected += (double)jm_amd_property(text, "ce:");
        uncorrected += (double)jm_amd_property(text, "ue:");
    }
    bool is_comparable = answered && (!device->error_blocks || answered == device->error_blocks);
    device->error_blocks = is_comparable ? answered : device->error_blocks;
    set(device, JM_GPU_ECC_SINGLE_BIT, is_comparable ? corrected : NAN);
    set(device, JM_GPU_ECC_DOUBLE_BIT, is_comparable ? uncorrected : NAN);
    set(device, JM_GPU_PCIE_REPLAYS,
        table_or_file(device, JM_AMD_PCIE_REPLAYS, device->folder, "pcie_replay_count", 1));
}

void jm_amd_read_errors_now(struct jm_amd_device *device, int64_t now_ns)
{
    device->next_errors_ns = 0;
    if (!device->was_asleep)
        read_errors(device, now_ns);
}

static void read_table(struct jm_amd_device *device)
{
    char bytes[JM_AMD_TABLE_BYTES + 1];
    ssize_t length = jm_amd_read(device->folder, "gpu_metrics", bytes, sizeof bytes);
    device->is_consumer_apu |= length >= 4 && (bytes[2] == 2 || bytes[2] == 3);
    jm_amd_table_decode((unsigned char *)bytes, (size_t)JM_MAX(length, 0), &device->table);
}

static bool is_asleep(const struct jm_amd_device *device)
{
    char status[16];
    jm_amd_read(device->folder, "power/runtime_status", status, sizeof status);
    return jm_text_starts_with(status, "suspend");
}

static void set_all_missing(struct jm_amd_device *device, const char *reason)
{
    JM_FOR_EACH_METRIC (metric, JM_SCOPE_GPU)
        set_missing(device, metric, reason);
}

static void explain_the_rest(struct jm_amd_device *device)
{
    static const enum jm_metric boards[] = {JM_GPU_POWER, JM_GPU_ENERGY, JM_GPU_POWER_LIMIT};
    static const enum jm_metric parts[] = {JM_GPU_UTIL, JM_GPU_MEM_USED, JM_GPU_MEM_FREE};
    for (enum jm_metric metric = 0; metric < JM_GPU_METRICS_END; metric++)
        if (metric != JM_GPU_PROCESS_MEMORY)
            set_missing(device, metric, not_given);
    for (size_t i = 0; i < JM_COUNT_OF(boards) && !jm_gpu_is_board(&device->base); i++)
        set_missing(device, boards[i], of_board);
    for (size_t i = 0; i < JM_COUNT_OF(parts) && !jm_amd_runs_work(device); i++)
        set_missing(device, parts[i], of_parts);
    device->base.counters_problem = jm_amd_runs_work(device) ? &no_counters : NULL;
}

static void read_partition(struct jm_amd_device *device)
{
    const struct jm_amd_device *board =
        (const struct jm_amd_device *)jm_gpu_board_of(&device->base);
    set(device, JM_GPU_UTIL,
        jm_amd_partition_busy_pct(&board->table, device->base.info.mig, device->dies));
    if (board->table.version > 0 && board->table.version < 6)
        set_missing(device, JM_GPU_UTIL, "this driver is too old to give a partition's");
}

void jm_amd_read_device(struct jm_gpu_device *base, const struct jm_gpu_turn *turn)
{
    struct jm_amd_device *device = (struct jm_amd_device *)base;
    struct jm_amd_table before = device->table;
    double seconds = (double)(turn->now_ns - device->table_ns) / JM_NS_PER_S;
    if (turn->first || device->was_asleep)
        explain_the_rest(device);
    if (device->role == JM_AMD_PARTITION) {
        read_partition(device);
        return;
    }
    device->table = (struct jm_amd_table){0};
    device->table_ns = turn->now_ns;
    if ((device->was_asleep = is_asleep(device))) {
        set_all_missing(device, asleep);
        set(device, JM_GPU_UTIL, jm_amd_runs_work(device) ? 0 : NAN);
        device->next_errors_ns = 0;
        return;
    }

    read_table(device);
    read_clocks_and_heat(device);
    if (device->role != JM_AMD_DIE) {
        read_power(device);
        read_rates(device, &before, seconds);
    }
    if (jm_amd_runs_work(device)) {
        read_activity(device);
        read_memory(device);
    }
    if (device->role != JM_AMD_TWO_DIES)
        read_errors(device, turn->now_ns);
}
