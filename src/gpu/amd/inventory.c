/* Finds AMD's GPUs in the order in which ROCm numbers them. It wakes none. */
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "gpu/amd/device.h"
#include "gpu/amd/files.h"

enum {
    AMD_VENDOR_ID = 0x1002,
    MOST_NODES = 256
};

/* The MI100's energy counter sticks, and a Radeon's is 0 or in an unknown unit. */
static const struct jm_amd_model models[] = {
    {0x738c, "MI100", 1, false, false, false},      {0x7408, "MI250X", 1, true, true, false},
    {0x740c, "MI250X/MI250", 1, true, true, false}, {0x740f, "MI210", 1, false, true, false},
    {0x74a0, "MI300A", 6, false, true, true},       {0x74a1, "MI300X", 8, false, true, false},
    {0x74a2, "MI308X", 4, false, true, false},      {0x74a5, "MI325X", 8, false, true, false},
    {0x74b5, "MI300X VF", 8, false, true, false},   {0x75a0, "MI350X", 8, false, true, false},
    {0x75a3, "MI355X", 8, false, true, false},
};

/* A GPU as the compute driver, KFD, lists it. */
struct node {
    char folder[128];
    uint64_t unique_id;
    int64_t memory_bytes;
    unsigned kfd_id, device_id;
    int partition, dies, render_minor, max_clock_mhz;
};

struct nodes {
    struct node list[MOST_NODES];
    size_t count;
    bool some_are_denied;
};

static struct jm_amd_model model_of(unsigned id)
{
    for (size_t i = 0; i < JM_COUNT_OF(models); i++)
        if (models[i].id == id)
            return models[i];
    return (struct jm_amd_model){.id = id, .dies = 1};
}

static bool is_gpu_folder(const char *folder)
{
    return jm_amd_has_file(folder, "gpu_metrics") || jm_amd_has_file(folder, "gpu_busy_percent") ||
           jm_amd_has_file(folder, "mem_info_vram_total");
}

/* On a partitioned GPU the bits of the PCI function hold the partition. */
static void locate(struct node *node, uint64_t domain, uint64_t location)
{
    for (uint64_t function = location & 7;; function = 0) {
        snprintf(node->folder, sizeof node->folder,
                 "/sys/bus/pci/devices/%04" PRIx64 ":%02" PRIx64 ":%02" PRIx64 ".%" PRIx64, domain,
                 location >> 8 & 0xff, location >> 3 & 0x1f, function);
        node->partition = (int)((location & 7) - function);
        if (function == 0 || is_gpu_folder(node->folder))
            return;
    }
}

static unsigned read_id(const char *folder, const char *file)
{
    return (unsigned)fmin(fmax(jm_amd_read_number(folder, file), 0), UINT32_MAX);
}

static int small_property(const char *text, const char *key)
{
    return (int)JM_MIN(jm_amd_property(text, key), 100000);
}

static void add_kfd_node(struct nodes *nodes, const char *folder)
{
    char text[4096];
    ssize_t length = jm_amd_read(folder, "properties", text, sizeof text);
    nodes->some_are_denied |= length == -EPERM || length == -EACCES;
    if (length <= 0 || jm_amd_property(text, "simd_count ") == 0 || nodes->count == MOST_NODES)
        return;
    struct node *node = &nodes->list[nodes->count++];
    *node = (struct node){.unique_id = jm_amd_property(text, "unique_id "),
                          .kfd_id = read_id(folder, "gpu_id"),
                          .device_id = (unsigned)jm_amd_property(text, "device_id "),
                          .dies = JM_MAX(small_property(text, "num_xcc "), 1),
                          .render_minor = small_property(text, "drm_render_minor "),
                          .max_clock_mhz = small_property(text, "max_engine_clk_fcompute ")};
    locate(node, jm_amd_property(text, "domain "), jm_amd_property(text, "location_id "));
    jm_amd_read(folder, "mem_banks/0/properties", text, sizeof text);
    node->memory_bytes =
        (int64_t)JM_MIN(jm_amd_property(text, "size_in_bytes "), UINT64_C(1) << 48);
}

static bool may_use(const struct node *node)
{
    char path[32];
    snprintf(path, sizeof path, "/dev/dri/renderD%d", node->render_minor);
    return access(path, R_OK | W_OK) == 0;
}

/* ROCm skips a GPU whose render node it cannot open. A user who can open none only watches. */
static void drop_unusable(struct nodes *nodes)
{
    size_t kept = 0;
    for (size_t i = 0; i < nodes->count; i++)
        if (may_use(&nodes->list[i]))
            nodes->list[kept++] = nodes->list[i];
    nodes->some_are_denied |= kept > 0 && kept < nodes->count;
    nodes->count = kept > 0 ? kept : nodes->count;
}

/* Without KFD nothing can compute, but the cards can still be watched. */
static void add_graphics_cards(struct nodes *nodes)
{
    glob_t cards = jm_amd_glob("/sys/class/drm/card[0-9]*/device");
    for (size_t i = 0; i < cards.gl_pathc && nodes->count < MOST_NODES; i++) {
        const char *folder = cards.gl_pathv[i];
        if (read_id(folder, "vendor") != AMD_VENDOR_ID || !is_gpu_folder(folder))
            continue;
        struct node *node = &nodes->list[nodes->count++];
        *node = (struct node){.device_id = read_id(folder, "device"), .dies = 1};
        JM_TEXT_SET(node->folder, folder);
    }
    globfree(&cards);
}

static void find_nodes(struct nodes *nodes)
{
    glob_t folders = jm_amd_glob(JM_AMD_KFD "/topology/nodes/*");
    for (size_t i = 0; i < folders.gl_pathc; i++)
        add_kfd_node(nodes, folders.gl_pathv[i]);
    drop_unusable(nodes);
    if (nodes->count == 0 && !nodes->some_are_denied)
        add_graphics_cards(nodes);
    globfree(&folders);
}

static void find_hwmon(char *hwmon, size_t size, const char *folder)
{
    glob_t found = jm_amd_glob("%s/hwmon/hwmon*", folder);
    jm_text_copy(hwmon, size, found.gl_pathc ? found.gl_pathv[0] : "");
    globfree(&found);
}

static bool reports_power(const char *folder)
{
    char hwmon[160];
    find_hwmon(hwmon, sizeof hwmon, folder);
    return jm_amd_has_file(hwmon, "power1_average") || jm_amd_has_file(hwmon, "power1_input");
}

/*
 * No file names a die's partner, but the two are neighbours on the bus, and exactly one has a power
 * sensor. These folders are not hidden from a job, so this also works when it has only the other.
 */
static bool find_powered_die(const struct node *node, char *folder, size_t size)
{
    glob_t devices = {0};
    const char *first = NULL, *powered = NULL;
    glob("/sys/bus/pci/devices/*", 0, NULL, &devices); /* hex of one width sorts as text */
    for (size_t i = 0; i < devices.gl_pathc && !powered; i++) {
        const char *own = devices.gl_pathv[i];
        if (read_id(own, "vendor") != AMD_VENDOR_ID || read_id(own, "device") != node->device_id)
            continue;
        bool is_pair = first && reports_power(first) != reports_power(own);
        if (is_pair && (strcmp(first, node->folder) == 0 || strcmp(own, node->folder) == 0))
            powered = reports_power(first) ? first : own;
        first = is_pair ? NULL : own;
    }
    if (powered)
        jm_text_copy(folder, size, powered);
    globfree(&devices);
    return powered;
}

/* 1 for a GPU that is whole. */
static int count_partitions(const struct nodes *nodes, const struct node *node)
{
    static const char *const modes[] = {"SPX", "DPX", "TPX", "QPX"};
    char mode[16];
    int parts = JM_MAX(model_of(node->device_id).dies / node->dies, 1);
    jm_amd_read(node->folder, "current_compute_partition", mode, sizeof mode);
    if (!jm_text_starts_with(mode, "CPX"))
        parts = 1;
    for (size_t i = 0; i < JM_COUNT_OF(modes); i++)
        parts = jm_text_starts_with(mode, modes[i]) ? (int)i + 1 : parts;
    for (size_t i = 0; i < nodes->count; i++)
        if (strcmp(nodes->list[i].folder, node->folder) == 0)
            parts = JM_MAX(parts, nodes->list[i].partition + 1);
    return parts;
}

static void name_by(char *uuid, size_t size, const char *kind, const char *folder,
                    uint64_t unique_id)
{
    char text[32];
    if (!unique_id && jm_amd_read(folder, "unique_id", text, sizeof text) > 0)
        unique_id = strtoull(text, NULL, 16);
    /* An address is unique only on this node, and totals over jobs tell cards apart by UUID. */
    char *real = unique_id ? NULL : realpath(folder, NULL), host[64] = "";
    gethostname(host, sizeof host - 1);
    if (unique_id)
        jm_text_format(uuid, size, "%s-%016" PRIx64, kind, unique_id);
    else
        jm_text_format(uuid, size, "%s-%s@%s", kind, basename(real ? real : folder), host);
    free(real);
}

static struct jm_gpu describe(const struct nodes *nodes, const struct node *node)
{
    struct jm_amd_model model = model_of(node->device_id);
    struct jm_gpu info = {.parent = JM_NONE,
                          .mig = JM_NONE,
                          .no_xids = true,
                          .runtime_index = (int)(node - nodes->list),
                          .max_sm_clock_mhz = node->max_clock_mhz,
                          .confined = nodes->some_are_denied,
                          .includes_cpu = model.includes_cpu};
    char text[96];
    jm_amd_read(node->folder, "product_name", text, sizeof text);
    text[strcspn(text, "\n")] = '\0';
    if (*text)
        JM_TEXT_SET(info.name, text);
    else if (model.name)
        jm_text_format(info.name, sizeof info.name, "AMD Instinct %s", model.name);
    else
        jm_text_format(info.name, sizeof info.name, "AMD GPU %04x", node->device_id);
    jm_amd_read("/sys/module/amdgpu", "version", text, sizeof text);
    jm_text_format(info.driver, sizeof info.driver, "%.*s", (int)strcspn(text, "\n"), text);
    name_by(info.uuid, sizeof info.uuid, "GPU", node->folder, node->unique_id);
    return info;
}

static struct jm_amd_device *add(struct jm_gpu_driver *driver, const struct jm_gpu *info,
                                 enum jm_amd_role role, const struct node *node, const char *folder)
{
    struct jm_amd_device *device = jm_gpu_add_device(driver, info, sizeof *device);
    if (!device)
        return NULL;
    device->role = role;
    device->model = model_of(node->device_id);
    device->dies = node->dies;
    device->kfd_id = jm_amd_runs_work(device) ? node->kfd_id : 0;
    device->render_minor = jm_amd_runs_work(device) ? node->render_minor : 0;
    JM_TEXT_SET(device->folder, folder);
    find_hwmon(device->hwmon, sizeof device->hwmon, folder);
    return device;
}

static struct jm_amd_device *board_at(struct jm_gpu_driver *driver, struct jm_gpu info,
                                      enum jm_amd_role role, const struct node *node,
                                      const char *folder)
{
    size_t cursor = 0;
    for (struct jm_amd_device *known; (known = jm_gpu_next_device(driver, &cursor));)
        if (known->role == role && strcmp(known->folder, folder) == 0)
            return known;
    name_by(info.uuid, sizeof info.uuid, "BOARD", folder, 0);
    return add(driver, &info, role, node, folder);
}

static void add_node(struct jm_gpu_driver *driver, const struct nodes *nodes,
                     const struct node *node, int first_index)
{
    struct jm_gpu info = describe(nodes, node), whole;
    char folder[sizeof node->folder];
    JM_TEXT_SET(folder, node->folder);
    info.index = first_index + info.runtime_index;
    whole = info;
    bool is_die =
        model_of(node->device_id).has_two_devices && find_powered_die(node, folder, sizeof folder);
    whole.parts = is_die ? 2 : count_partitions(nodes, node);
    if (whole.parts == 1) {
        add(driver, &info, JM_AMD_WHOLE, node, folder);
        return;
    }
    struct jm_amd_device *board =
        board_at(driver, whole, is_die ? JM_AMD_TWO_DIES : JM_AMD_PARTITIONED, node, folder);
    if (!board)
        return;
    info.parent = board->base.info.id;
    info.index = board->base.info.index;
    info.mig = is_die ? strcmp(folder, node->folder) != 0 : node->partition;
    if (!is_die) {
        jm_append(info.uuid, sizeof info.uuid, "-%d", node->partition);
        info.memory_bytes = info.includes_cpu ? 0 : node->memory_bytes;
    }
    add(driver, &info, is_die ? JM_AMD_DIE : JM_AMD_PARTITION, node, node->folder);
}

enum jm_driver_status jm_amd_enumerate(struct jm_gpu_driver *driver, struct jm_error *error)
{
    struct nodes *nodes = calloc(1, sizeof *nodes);
    size_t count_before = driver->devices->count;
    int first_index = 0; /* after another vendor's, so that a number names one GPU */
    for (size_t i = 0; i < count_before; i++)
        first_index = JM_MAX(first_index, driver->devices->items[i]->info.index + 1);
    if (nodes)
        find_nodes(nodes);
    for (size_t i = 0; nodes && i < nodes->count; i++)
        add_node(driver, nodes, &nodes->list[i], first_index);
    bool all_denied = nodes && nodes->some_are_denied;
    free(nodes);
    if (driver->devices->count > count_before)
        return JM_DRIVER_READY;
    jm_fail(error, "%s",
            all_denied ? "this job was given none of the AMD GPUs" : "no AMD GPU was found");
    return JM_DRIVER_ABSENT;
}
