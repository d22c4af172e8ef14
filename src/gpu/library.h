/* Binds the functions of a library that was opened at run time to the members of a struct. */
#ifndef JM_GPU_LIBRARY_H
#define JM_GPU_LIBRARY_H

#include <stddef.h>

struct jm_symbol {
    const char *name;
    size_t offset; /* of its function pointer */
};

/* A function that the library lacks becomes NULL. */
void jm_library_bind(void *library, const struct jm_symbol *symbols, size_t count, void *functions);

#endif
