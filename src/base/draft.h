/* Writes a file under a temporary name, never through a link, and renames it once it is whole. */
#ifndef JM_BASE_DRAFT_H
#define JM_BASE_DRAFT_H

#include <limits.h>
#include <stdbool.h>

struct jm_draft {
    const char *path; /* its final name; NULL when there is no draft to finish */
    char name[PATH_MAX];
};

/* Returns a descriptor for the caller to close, or -1 with errno set. `path` is not copied. */
int jm_draft_open(struct jm_draft *draft, const char *path);

/* Renames the draft if it is `whole`, and otherwise removes it. Returns 0 or an errno. */
int jm_draft_finish(const struct jm_draft *draft, bool whole);

#endif
