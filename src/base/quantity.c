#include "base/quantity.h"

#include <math.h>
#include <stddef.h>
#include <stdio.h>

#include "base/array.h"
#include "base/text.h"

static struct jm_quantity three_figures(double number, const char *unit)
{
    struct jm_quantity quantity;
    int decimals = (fabs(number) < 99.95) + (fabs(number) < 9.995);
    jm_text_format(quantity.text, sizeof quantity.text, "%.*f %s", number == 0 ? 0 : decimals,
                   number, unit);
    return quantity;
}

struct jm_quantity jm_bytes_text(double bytes)
{
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB", "PiB"};
    if (fabs(bytes) < 1024) {
        struct jm_quantity quantity;
        jm_text_format(quantity.text, sizeof quantity.text, "%.0f B", bytes);
        return quantity;
    }
    size_t unit = 0;
    bytes /= 1024;
    for (; fabs(bytes) >= 1023.5 && unit + 1 < JM_COUNT_OF(units); unit++)
        bytes /= 1024;
    return three_figures(bytes, units[unit]);
}

struct jm_quantity jm_duration_text(double seconds)
{
    struct jm_quantity quantity;
    char *text = quantity.text;
    if (seconds >= 0.0005 && seconds < 0.9995) {
        jm_text_format(text, sizeof quantity.text, "%.0f ms", seconds * 1000);
        return quantity;
    }
    if (!(seconds >= 59.95))
        return three_figures(seconds, "s");
    long long whole = llround(seconds);
    long long minutes = (whole + 30) / 60;
    long long hours = (whole + 1800) / 3600;
    if (whole < 3600)
        jm_text_format(text, sizeof quantity.text, "%lldm %02llds", whole / 60, whole % 60);
    else if (hours < 48)
        jm_text_format(text, sizeof quantity.text, "%lldh %02lldm", minutes / 60, minutes % 60);
    else
        jm_text_format(text, sizeof quantity.text, "%lldd %02lldh", hours / 24, hours % 24);
    return quantity;
}

struct jm_quantity jm_percent_text(double percent)
{
    struct jm_quantity quantity = {"-"};
    if (percent > 0 && percent < 0.05)
        JM_TEXT_SET(quantity.text, "<0.1%");
    else if (percent >= 99.5 && percent < 99.95)
        jm_text_format(quantity.text, sizeof quantity.text, "%.1f%%", percent);
    else if (!isnan(percent))
        jm_text_format(quantity.text, sizeof quantity.text, "%.*f%%",
                       percent != 0 && percent < 9.95, percent);
    return quantity;
}

struct jm_quantity jm_energy_text(double joules)
{
    double watt_hours = joules / 3600;
    if (fabs(watt_hours) < 0.1)
        return three_figures(joules, "J");
    if (fabs(watt_hours) < 999.5)
        return three_figures(watt_hours, "Wh");
    return three_figures(watt_hours / 1000, "kWh");
}

struct jm_quantity jm_number_text(double number)
{
    static const char *const prefixes[] = {"M", "G", "T", "P", "E"};
    struct jm_quantity quantity = {"-"};
    size_t thousands = number >= 1e6 && number < 1e21 ? (size_t)(log10(number) / 3) : 0;
    double scaled = number / pow(1000, (double)thousands);
    if (!isnan(number))
        snprintf(quantity.text, sizeof quantity.text,
                 scaled >= 100 && scaled < 1e6 ? "%.0f%s" : "%.3g%s", scaled,
                 thousands ? prefixes[JM_MIN(thousands, 6) - 2] : "");
    return quantity;
}
