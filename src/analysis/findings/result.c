#include "analysis/findings/result.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

__attribute__((format(printf, 3, 0))) static void append(char *text, size_t size,
                                                         const char *format, va_list arguments)
{
    char more[1024];
    (void)vsnprintf(more, sizeof more, format, arguments);
    size_t length = strlen(text);
    jm_text_printable(text + length, size - length, more);
}

void jm_append(char *text, size_t size, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    append(text, size, format, arguments);
    va_end(arguments);
}

void jm_add_evidence(struct jm_result *result, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    append(result->evidence, sizeof result->evidence, format, arguments);
    va_end(arguments);
}

void jm_set_advice(struct jm_result *result, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    result->advice[0] = '\0';
    append(result->advice, sizeof result->advice, format, arguments);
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
