#include "analysis/findings/result.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

void jm_add_evidence(struct jm_result *result, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    jm_append_list(result->evidence, sizeof result->evidence, format, arguments);
    va_end(arguments);
}

void jm_set_advice(struct jm_result *result, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    result->advice[0] = '\0';
    jm_append_list(result->advice, sizeof result->advice, format, arguments);
    va_end(arguments);
}

struct jm_quantity jm_share_text(double share)
{
    return jm_percent_text(100 * share);
}

struct jm_aside jm_in_brackets(const char *command)
{
    struct jm_aside aside = {""};
    if (command)
        jm_text_format(aside.text, sizeof aside.text, " (%s)", command);
    return aside;
}

void jm_describe_pauses(const struct jm_pause_tally *tally, char *text, size_t size)
{
    double count = (double)tally->count;
    jm_append(text, size, "%" PRId64 " times for %s", tally->count,
              jm_duration_text(tally->seconds / count).text);
    if (jm_pauses_are_regular(tally))
        jm_append(
            text, size, ", every %s",
            jm_duration_text((tally->last_start_s - tally->first_start_s) / (count - 1)).text);
}
