#include "base/array.h"

#include <stdlib.h>
#include <string.h>

bool jm_array_extend(void *items_pointer, size_t *count, size_t *capacity, size_t wanted,
                     size_t item_size)
{
    if (wanted <= *count)
        return true;
    char *items;
    memcpy(&items, items_pointer, sizeof items);
    if (wanted > *capacity) {
        size_t grown = JM_MAX(wanted, *capacity + *capacity / 2);
        items = reallocarray(items, grown, item_size);
        if (!items)
            return false;
        memcpy(items_pointer, &items, sizeof items);
        *capacity = grown;
    }
    memset(items + *count * item_size, 0, (wanted - *count) * item_size);
    *count = wanted;
    return true;
}
