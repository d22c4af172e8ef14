#include "report/html/page_file.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

#include "base/descriptors.h"

static bool is_a_page(const char *file)
{
    char start[2];
    return fnmatch("*.htm", file, FNM_CASEFOLD) == 0 ||
           fnmatch("*.html", file, FNM_CASEFOLD) == 0 ||
           (jm_read_file(AT_FDCWD, file, start, sizeof start) > 0 && *start == '<');
}

int jm_page_file_check(const char *file, const struct jm_input_list *inputs, struct jm_error *error)
{
    struct stat status;
    bool has_content = strcmp(file, "-") != 0 && stat(file, &status) == 0 &&
                       S_ISREG(status.st_mode) && status.st_size > 0;
    if (!has_content)
        return 0;
    if (is_a_page(file) && !jm_input_list_holds(inputs, file))
        return 0;
    jm_fail(error, "%s exists and is not a page, so it is left as it is", file);
    return jm_hint(error, "The page's name comes first: --html report.html INPUT...");
}

FILE *jm_page_file_open(const char *file, struct jm_error *error)
{
    FILE *out = strcmp(file, "-") == 0 ? stdout : fopen(file, "we");
    if (!out)
        jm_fail(error, "cannot write %s: %s", file, strerror(errno));
    return out;
}

int jm_page_file_close(FILE *out, const char *file, bool made, struct jm_error *error)
{
    if (out != stdout && (ferror(out) | fclose(out)) != 0)
        return jm_fail(error, "cannot write %s: %s", file, strerror(errno));
    return made ? 0 : jm_fail(error, "%s: out of memory", file);
}
