#include "gpu/amd/files.h"

#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "base/text.h"

ssize_t jm_amd_read(const char *folder, const char *file, char *text, size_t size)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, file);
    *text = '\0';
    return jm_read_file(AT_FDCWD, path, text, size);
}

double jm_amd_read_number(const char *folder, const char *file)
{
    char text[64], *end;
    if (!*folder || jm_amd_read(folder, file, text, sizeof text) <= 0)
        return NAN;
    double number = strtod(text, &end);
    return end > text && isfinite(number) ? number : NAN;
}

bool jm_amd_has_file(const char *folder, const char *file)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, file);
    return access(path, F_OK) == 0;
}

uint64_t jm_amd_property(const char *text, const char *key)
{
    for (const char *line = text; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (jm_text_starts_with(line, key))
            return strtoull(line + strlen(key), NULL, 10);
    }
    return 0;
}

static int by_version(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

glob_t jm_amd_glob(const char *format, ...)
{
    char pattern[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(pattern, sizeof pattern, format, arguments);
    va_end(arguments);
    glob_t found = {0};
    if (glob(pattern, GLOB_NOSORT, NULL, &found) == 0)
        qsort(found.gl_pathv, found.gl_pathc, sizeof *found.gl_pathv, by_version);
    return found;
}
