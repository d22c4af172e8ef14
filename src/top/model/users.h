/* The names of users, each looked up once: a lookup may ask a server. */
#ifndef JM_TOP_MODEL_USERS_H
#define JM_TOP_MODEL_USERS_H

#include "base/array.h"

struct jm_user_name {
    int uid;
    char text[33];
};

/* It starts as all zeros. Release with free(names.known.items). */
struct jm_user_names {
    JM_ARRAY(struct jm_user_name) known;
};

/* The number itself where it has no name here, and empty for JM_NONE. */
struct jm_user_name jm_user_name(struct jm_user_names *names, int uid);

#endif
