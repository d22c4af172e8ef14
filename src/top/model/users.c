#include "top/model/users.h"

#include "base/user_name.h"

struct jm_user_name jm_user_name(struct jm_user_names *names, int uid)
{
    struct jm_user_name name = {.uid = uid};
    if (uid < 0)
        return name;
    for (size_t i = 0; i < names->known.count; i++)
        if (names->known.items[i].uid == uid)
            return names->known.items[i];
    jm_look_up_user(uid, name.text, sizeof name.text);
    struct jm_user_name *kept = JM_ARRAY_PUSH(&names->known);
    if (kept)
        *kept = name;
    return name;
}
