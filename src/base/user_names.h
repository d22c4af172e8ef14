/* A cache of users' names. A look-up may ask a directory server, which can hang. */
#ifndef JM_BASE_USER_NAMES_H
#define JM_BASE_USER_NAMES_H

#include <stdbool.h>

enum jm_user_lookup {
    JM_LOOKUP_BLOCKING,  /* in the caller's thread, once for each uid */
    JM_LOOKUP_BACKGROUND /* in a thread of the cache's, which asks again for names not found */
};

struct jm_user_name {
    char text[64]; /* the number, where no name is known */
    bool pending;  /* a background look-up is in its first seconds, so the text may soon change */
};

struct jm_user_names;

/* NULL when memory or threads ran out. Closing takes NULL, and never waits for a look-up. */
struct jm_user_names *jm_user_names_open(enum jm_user_lookup lookup);
void jm_user_names_close(struct jm_user_names *names);

/* The text is empty for a uid of -1. */
struct jm_user_name jm_user_names_get(struct jm_user_names *names, int uid);

#endif
