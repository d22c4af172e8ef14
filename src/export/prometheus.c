#include "export/prometheus.h"

#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"

/* A catalogue name's ending gives way to that of the base unit. Bytes and counts keep theirs. */
static const struct base_unit {
    const char *unit, *ending, *base_ending;
    double factor;
} base_units[] = {
    {"percent", "_pct", "_ratio", 0.01}, {"bytes/s", "_per_s", "_per_second", 1},
    {"seconds", "_s", "_seconds", 1},    {"watts", "_w", "_watts", 1},
    {"joules", "_j", "_joules", 1},      {"celsius", "_c", "_celsius", 1},
    {"MHz", "_mhz", "_hertz", 1e6},
};

/* PromQL cannot test a bit, so each is a series. */
static const struct {
    enum jm_clock_reason bit;
    const char *name;
} clock_reasons[] = {
    {JM_CLOCK_IDLE, "idle"},
    {JM_CLOCK_APPLICATION_SETTING, "application_setting"},
    {JM_CLOCK_POWER_CAP, "power_cap"},
    {JM_CLOCK_HARDWARE_SLOWDOWN, "hardware_slowdown"},
    {JM_CLOCK_SYNC_BOOST, "sync_boost"},
    {JM_CLOCK_SOFTWARE_THERMAL, "software_thermal"},
    {JM_CLOCK_HARDWARE_THERMAL, "hardware_thermal"},
    {JM_CLOCK_POWER_BRAKE, "power_brake"},
    {JM_CLOCK_DISPLAY, "display"},
};

void jm_labels_add(struct jm_labels *labels, const char *name, const char *value)
{
    char clean[128];
    char escaped[2 * sizeof clean];
    size_t length = 0;
    jm_text_printable(clean, sizeof clean, value);
    for (const char *at = clean; *at; at++) {
        if (*at == '"' || *at == '\\')
            escaped[length++] = '\\';
        escaped[length++] = *at;
    }
    size_t used = strlen(labels->text);
    size_t room = sizeof labels->text - used;
    if (length > 0 && (size_t)snprintf(labels->text + used, room, "%s%s=\"%.*s\"", used ? "," : "",
                                       name, (int)length, escaped) >= room)
        labels->text[used] = '\0';
}

static bool ends_with(const char *text, const char *ending)
{
    size_t length = strlen(text);
    return length >= strlen(ending) && strcmp(text + length - strlen(ending), ending) == 0;
}

void jm_prometheus_series(struct jm_buffer *out, struct jm_family *family,
                          const struct jm_labels *labels, double value)
{
    char line[sizeof labels->text + 256];
    if (!family->started) {
        snprintf(line, sizeof line, "# HELP jobmeter_%s %s\n# TYPE jobmeter_%s %s\n", family->name,
                 family->help, family->name,
                 ends_with(family->name, "_total") ? "counter" : "gauge");
        jm_buffer_add_text(out, line);
        family->started = true;
    }
    if (labels && *labels->text)
        snprintf(line, sizeof line, "jobmeter_%s{%s} %.15g\n", family->name, labels->text, value);
    else
        snprintf(line, sizeof line, "jobmeter_%s %.15g\n", family->name, value);
    jm_buffer_add_text(out, line);
}

static struct base_unit base_unit_of(const struct jm_metric_info *info)
{
    for (size_t i = 0; i < JM_COUNT_OF(base_units); i++)
        if (!strcmp(info->unit->name, base_units[i].unit) &&
            ends_with(info->name, base_units[i].ending))
            return base_units[i];
    return (struct base_unit){"", "", "", 1};
}

static void write_clock_reasons(struct jm_buffer *out, struct jm_family *family,
                                const struct jm_labels *entity, int64_t bits)
{
    family->help = "1 while clocks are held down for this reason";
    for (size_t i = 0; i < JM_COUNT_OF(clock_reasons); i++) {
        struct jm_labels labels = *entity;
        jm_labels_add(&labels, "reason", clock_reasons[i].name);
        jm_prometheus_series(out, family, &labels, (bits & clock_reasons[i].bit) != 0);
    }
}

void jm_prometheus_rows(struct jm_buffer *out, const char *prefix, enum jm_scope scope,
                        const struct jm_prometheus_row *rows, size_t count)
{
    JM_FOR_EACH_METRIC (metric, scope) {
        const struct jm_metric_info *info = &jm_metrics[metric];
        struct base_unit base = base_unit_of(info);
        char name[96];
        snprintf(name, sizeof name, "%s%.*s%s%s", prefix,
                 (int)(strlen(info->name) - strlen(base.ending)), info->name, base.base_ending,
                 info->kind == JM_COUNTER ? "_total" : "");
        struct jm_family family = {.name = name, .help = info->help};
        for (size_t i = 0; i < count; i++) {
            struct jm_value value = rows[i].values[metric];
            if (jm_present(value) && metric == JM_GPU_CLOCK_REASONS)
                write_clock_reasons(out, &family, &rows[i].labels, value.raw);
            else if (jm_present(value))
                jm_prometheus_series(out, &family, &rows[i].labels,
                                     jm_in_units(metric, (double)value.raw) * base.factor);
        }
    }
}
