/* What plain nvidia-smi and gpustat print for people to look at. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "input/logs/translator.h"
#include "input/timestamp.h"

#define DIGITS "0123456789"

enum {
    BOXES = 3,
    BOX_BYTES = 96
};

struct number {
    char text[16];
};

/* Copies the first stretches between bars. False if there are too few. */
static bool split_boxes(const char *text, char boxes[BOXES][BOX_BYTES])
{
    for (size_t i = 0; i < BOXES; i++) {
        size_t length = strcspn(text, "|");
        if (!text[length] && i < BOXES - 1)
            return false;
        jm_text_format(boxes[i], BOX_BYTES, "%.*s", (int)JM_MIN(length, BOX_BYTES), text);
        text += length + (text[length] != '\0');
    }
    return true;
}

/* The number that ends before `end`, apart from blanks and those characters of its unit. */
static struct number number_before(const char *start, const char *end, const char *unit)
{
    struct number number = {"N/A"};
    while (end && end > start && (end[-1] == ' ' || strchr(unit, end[-1])))
        end--;
    const char *at = end;
    while (at && at > start && strchr(DIGITS ".", at[-1]))
        at--;
    if (at && at < end && (at == start || at[-1] != '-'))
        jm_text_format(number.text, sizeof number.text, "%.*s", (int)JM_MIN(end - at, 15), at);
    return number;
}

/* Of "30W / 300W" or "30 / 300 W". The slash of "N/A" is not the one. */
static void read_fraction(const char *box, const char *unit, struct number *used,
                          struct number *total)
{
    const char *slash = strstr(box, " /");
    const char *second = slash ? slash + 2 + strspn(slash + 2, " ") : NULL;
    *used = number_before(box, slash, unit);
    *total = number_before(second, second ? second + strspn(second, DIGITS ".") : NULL, "");
}

/* "  0  NVIDIA A40    On ", and "00000000:01:00.0 Off". Old drivers put a dot after the index. */
static bool read_gpu_line(struct jm_log_translator *translator, char boxes[BOXES][BOX_BYTES])
{
    static const char *const modes[] = {" On", " Off", " N/A", " TCC", " WDDM", " MCDM"};
    char *name, *bus = boxes[1] + strspn(boxes[1], " ");
    long index = strtol(boxes[0], &name, 10);
    bus[strcspn(bus, " ")] = '\0';
    if (name == boxes[0] || !strchr(". ", *name) || !strchr(bus, ':'))
        return false;
    name += strspn(name, ". ");
    size_t length = strlen(name);
    while (length > 0 && strchr(" *", name[length - 1]))
        length--;
    for (size_t i = 0; i < JM_COUNT_OF(modes); i++)
        if (length > strlen(modes[i]) &&
            strncmp(name + length - strlen(modes[i]), modes[i], strlen(modes[i])) == 0)
            length -= strlen(modes[i]);
    jm_text_format(translator->gpu, sizeof translator->gpu, "%ld|%.*s|%s", index, (int)length, name,
                   bus);
    return true;
}

/* "N/A 50C P0 30W / 300W", "4MiB / 46068MiB" and "0% Default" */
static void add_readings(struct jm_log_translator *translator, const char *prefix,
                         char boxes[BOXES][BOX_BYTES])
{
    struct number watts, limit, used, total;
    read_fraction(boxes[0], "W", &watts, &limit);
    read_fraction(boxes[1], "MiB", &used, &total);
    jm_log_translator_add(translator, "%s%s|%s|%s|%s|%s|%s|%s", prefix, translator->gpu,
                          number_before(boxes[0], strchr(boxes[0], 'C'), "").text, watts.text,
                          limit.text, used.text, total.text,
                          number_before(boxes[2], strchr(boxes[2], '%'), "").text);
    *translator->gpu = '\0';
}

/* A label or a time that a wrapper put before each line stays before each row. */
bool jm_translate_smi_table(struct jm_log_translator *translator, const char *line)
{
    char prefix[64], boxes[BOXES][BOX_BYTES];
    const char *edge = strpbrk(line, "|+");
    bool is_table = edge && edge - line < (long)sizeof prefix &&
                    (*edge == '|' || edge[1] == '-' || edge[1] == '=');
    bool is_title = is_table && jm_text_starts_with(edge, "| NVIDIA-SMI ");
    if (!is_title && (!is_table || translator->table == JM_OUTSIDE_TABLE))
        return false;
    jm_text_format(prefix, sizeof prefix, "%.*s", (int)(edge - line), line);
    if (is_title) {
        translator->table = JM_AMONG_GPUS;
        *translator->gpu = '\0';
        jm_log_translator_add(translator,
                              "%stable_gpu|name|pci.bus_id|temperature.gpu|power.draw|power.limit|"
                              "memory.used|memory.total|utilization.gpu",
                              prefix);
        return true;
    }
    if (*edge == '+')
        return true;
    if (strstr(edge, "rocesses:") || strstr(edge, "MIG devices:"))
        translator->table = JM_BELOW_GPUS;
    /* A later log may have bars between its cells, but it has none at both ends. */
    const char *last = strrchr(edge, '|');
    bool is_boxed = last > edge && !last[1 + strspn(last + 1, " ")];
    if (is_boxed && translator->table == JM_AMONG_GPUS && split_boxes(edge + 1, boxes)) {
        if (*translator->gpu && strchr(boxes[0], '/'))
            add_readings(translator, prefix, boxes);
        else
            read_gpu_line(translator, boxes);
    }
    return is_boxed;
}

/* "node1   Mon Mar  2 10:00:00 2026  550.10.01" */
static bool read_gpustat_title(struct jm_log_translator *translator, const char *line)
{
    struct jm_timestamp stamp;
    const char *date = line + strcspn(line, " ");
    date += strspn(date, " ");
    const char *end =
        date > line && isupper((unsigned char)*date) ? jm_timestamp_scan(date, &stamp) : NULL;
    const char *driver = end ? end + strspn(end, " ") : NULL;
    bool is_title = driver && driver[strspn(driver, DIGITS ". ")] == '\0' &&
                    (strchr(driver, '.') || translator->has_gpustat_header);
    if (is_title) {
        jm_log_translator_add(translator, "%.*s", (int)(end - date), date);
        translator->has_gpustat_header = false;
    }
    return is_title;
}

/* "[0] NVIDIA A40 | 50°C, 31 %, 0 % (E: 0 % D: 0 %), 30 / 300 W | 4 / 46068 MB | ...". The fan
 * comes before utilisation. */
bool jm_translate_gpustat(struct jm_log_translator *translator, const char *line)
{
    char boxes[BOXES][BOX_BYTES], *name;
    if (isalpha((unsigned char)*line))
        return read_gpustat_title(translator, line);
    long index = *line == '[' ? strtol(line + 1, &name, 10) : -1;
    if (index < 0 || name == line + 1 || *name != ']' || !split_boxes(name + 1, boxes) ||
        !strstr(boxes[1], "C,") || !strstr(boxes[2], "MB"))
        return false;

    struct number watts, limit, used, total;
    const char *power = strrchr(boxes[1], ',');
    read_fraction(power, "W", &watts, &limit);
    if (!strstr(power, " /"))
        watts = number_before(power, strchr(power, 'W'), "");
    read_fraction(boxes[2], "MB", &used, &total);
    boxes[1][strcspn(boxes[1], "(")] = '\0';
    if (!translator->has_gpustat_header)
        jm_log_translator_add(translator, "gpustat_gpu|name|temperature.gpu|power.draw|power.limit|"
                                          "memory.used|memory.total|utilization.gpu");
    translator->has_gpustat_header = true;
    jm_log_translator_add(translator, "%ld|%s|%s|%s|%s|%s|%s|%s", index, boxes[0],
                          number_before(boxes[1], strchr(boxes[1], 'C'), "°'").text, watts.text,
                          limit.text, used.text, total.text,
                          number_before(boxes[1], strrchr(boxes[1], '%'), "").text);
    return true;
}
