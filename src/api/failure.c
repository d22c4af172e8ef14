#include "api/failure.h"

#include <jobmeter/jobmeter.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

int jm_api_fail(char *message, int code, const char *format, ...)
{
    if (!message)
        return -code;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, JOBMETER_MESSAGE_SIZE, format, arguments);
    va_end(arguments);
    jm_text_printable(message, JOBMETER_MESSAGE_SIZE, message);
    return -code;
}

int jm_api_pass_error(char *message, int code, const struct jm_error *error)
{
    return jm_api_fail(message, code, "%s%s%s", error->message, *error->hint ? ". " : "",
                       error->hint);
}
