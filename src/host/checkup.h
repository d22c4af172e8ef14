/* What the kernel lets this user measure. */
#ifndef JM_HOST_CHECKUP_H
#define JM_HOST_CHECKUP_H

#include <stdbool.h>

struct jm_check {
    const char *subject;
    bool fine;
    char finding[256];
    const char *remedy; /* what to ask the admin for; may be NULL */
};

enum {
    JM_HOST_CHECKS = 6
};

void jm_host_checkup(struct jm_check checks[JM_HOST_CHECKS]);

#endif
