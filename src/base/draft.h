/* A file that takes the place of another only once it is whole. No planted link is followed. */
#ifndef JM_BASE_DRAFT_H
#define JM_BASE_DRAFT_H

#include <limits.h>
#include <stdbool.h>

/* All zeros is none. */
struct jm_draft {
    const char *path; /* that it is to have */
    char name[PATH_MAX];
};

/* Returns a descriptor for the caller to close, or -1 with errno set. `path` is not copied. */
int jm_draft_open(struct jm_draft *draft, const char *path);

/* Puts a whole draft in its place, and removes any other. Returns 0 or an errno. */
int jm_draft_finish(const struct jm_draft *draft, bool whole);

#endif
