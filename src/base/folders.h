/* Folders for files that are about to be written. */
#ifndef JM_BASE_FOLDERS_H
#define JM_BASE_FOLDERS_H

#include "base/error.h"

/* Makes each folder above `path` that does not exist yet. */
int jm_make_parents(const char *path, struct jm_error *error);

#endif
