#include "base/user_name.h"

#include <pwd.h>

#include "base/text.h"

bool jm_look_up_user(int uid, char *name, size_t size)
{
    struct passwd entry;
    struct passwd *found = NULL;
    char strings[16384];
    getpwuid_r((uid_t)uid, &entry, strings, sizeof strings, &found);
    if (found)
        jm_text_copy(name, size, found->pw_name);
    else
        jm_text_format(name, size, "%u", (unsigned)uid);
    return found;
}
