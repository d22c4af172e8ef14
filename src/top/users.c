#include "top/users.h"

#include <pwd.h>

#include "base/text.h"

struct jm_user_name jm_user_name(struct jm_user_names *names, int uid)
{
    struct jm_user_name name = {.uid = uid};
    if (uid < 0)
        return name;
    for (size_t i = 0; i < names->known.count; i++)
        if (names->known.items[i].uid == uid)
            return names->known.items[i];
    struct passwd entry;
    struct passwd *found = NULL;
    char strings[4096];
    if (getpwuid_r((uid_t)uid, &entry, strings, sizeof strings, &found) == 0 && found)
        JM_TEXT_SET(name.text, entry.pw_name);
    else
        jm_text_format(name.text, sizeof name.text, "%d", uid);
    struct jm_user_name *kept = JM_ARRAY_PUSH(&names->known);
    if (kept)
        *kept = name;
    return name;
}
