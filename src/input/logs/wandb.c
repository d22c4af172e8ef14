/* W&B's system events: a JSON object on each line, with keys such as "system.gpu.0.powerWatts". */
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "input/logs/translator.h"

enum {
    MOST_GPUS = 64
};

static const struct {
    const char *key, *column;
} readings[] = {{"gpu", "utilization.gpu"},
                {"memory", "utilization.memory"},
                {"temp", "temperature.gpu"},
                {"powerWatts", "power.draw"},
                {"enforcedPowerLimitWatts", "power.limit"},
                {"memoryAllocatedBytes", "memory.used [B]"},
                {"smClock", "clocks.sm"},
                {"memoryClock", "clocks.mem"},
                {"smActive", "sm_active [%]"},
                {"smOccupancy", "sm_occupancy [%]"},
                {"pipeTensorActive", "tensor_active [%]"},
                {"dramActive", "dram_active [%]"}};

/* The name after "system.gpu.N.", or NULL. */
static const char *reading_in(const char *key, long *gpu)
{
    char *end;
    if (!jm_text_starts_with(key, "system.gpu.") && !jm_text_starts_with(key, "system/gpu."))
        return NULL;
    key += strlen("system.gpu.");
    *gpu = strtol(key, &end, 10);
    return end > key && *end == '.' && *gpu >= 0 && *gpu < MOST_GPUS ? end + 1 : NULL;
}

static size_t number_of(const char *name)
{
    size_t at = 0;
    while (at < JM_COUNT_OF(readings) && strcmp(readings[at].key, name) != 0)
        at++;
    return at;
}

/* The first event's other keys get columns too, so that they are named as left out. */
static void add_header(struct jm_log_translator *translator, json_t *event)
{
    char header[1024] = "timestamp|wandb_gpu";
    const char *key, *name;
    json_t *value;
    long gpu;
    for (size_t i = 0; i < JM_COUNT_OF(readings); i++)
        jm_append(header, sizeof header, "|%s", readings[i].column);
    json_object_foreach (event, key, value) {
        bool is_unread = (name = reading_in(key, &gpu)) &&
                         number_of(name) == JM_COUNT_OF(readings) && !strpbrk(name, "|=\"");
        if (!is_unread || strstr(header, name) ||
            strlen(header) + strlen(name) + 16 > sizeof header)
            continue;
        jm_append(header, sizeof header, "|system.gpu.*.%s", name);
        translator->unread_wandb_keys++;
    }
    translator->has_wandb_header = true;
    jm_log_translator_add(translator, "%s", header);
}

static void add_row(struct jm_log_translator *translator, double time_s, size_t gpu,
                    json_t *const *values)
{
    char cells[768] = "";
    bool has_any = false;
    for (size_t i = 0; i < JM_COUNT_OF(readings) + translator->unread_wandb_keys; i++) {
        bool is_known = i < JM_COUNT_OF(readings) && json_is_number(values[i]);
        if (is_known)
            jm_append(cells, sizeof cells, "|%.15g", json_number_value(values[i]));
        else
            jm_append(cells, sizeof cells, "|N/A");
        has_any |= is_known;
    }
    if (has_any)
        jm_log_translator_add(translator, "%.3f|%zu%s", time_s, gpu, cells);
}

bool jm_translate_wandb(struct jm_log_translator *translator, const char *line)
{
    if (*line != '{' || !strstr(line, "\"_timestamp\"") || !strstr(line, "\"system"))
        return false;
    json_t *event = json_loads(line, JSON_DECODE_INT_AS_REAL, NULL), *value;
    json_t *values[MOST_GPUS][JM_COUNT_OF(readings) + 1] = {{0}};
    const char *key, *name;
    long gpu, gpus = 0;
    json_object_foreach (event, key, value) {
        if ((name = reading_in(key, &gpu))) {
            values[gpu][number_of(name)] = value;
            gpus = JM_MAX(gpus, gpu + 1);
        }
    }
    if (gpus > 0 && !translator->has_wandb_header)
        add_header(translator, event);
    for (gpu = 0; gpu < gpus; gpu++)
        add_row(translator, json_number_value(json_object_get(event, "_timestamp")), (size_t)gpu,
                values[gpu]);
    bool is_event = event;
    json_decref(event);
    return is_event;
}
