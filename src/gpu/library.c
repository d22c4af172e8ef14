#include "gpu/library.h"

#include <dlfcn.h>
#include <string.h>

void jm_library_bind(void *library, const struct jm_symbol *symbols, size_t count, void *functions)
{
    for (size_t i = 0; i < count; i++) {
        void *address = dlsym(library, symbols[i].name);
        memcpy((char *)functions + symbols[i].offset, &address, sizeof address);
    }
}
