#include "base/folders.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

int jm_make_parents(const char *path, struct jm_error *error)
{
    char folder[PATH_MAX];
    if (snprintf(folder, sizeof folder, "%s", path) >= PATH_MAX)
        return jm_fail(error, "%.80s...: %s", path, strerror(ENAMETOOLONG));
    for (char *slash = folder + (*folder == '/'); (slash = strchr(slash, '/')); slash++) {
        *slash = '\0';
        struct stat status;
        /* On NFS, making a folder that exists can fail with EACCES rather than EEXIST. */
        if (stat(folder, &status) != 0 && mkdir(folder, 0777) != 0 && errno != EEXIST)
            return jm_fail(error, "cannot make the folder %s: %s", folder, strerror(errno));
        *slash = '/';
    }
    return 0;
}
