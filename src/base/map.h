/* A hash map from integers to pointers that it does not own. It starts as all zeros. */
#ifndef JM_BASE_MAP_H
#define JM_BASE_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct jm_map {
    struct jm_map_slot *slots;
    size_t count, capacity;
};

/* NULL when the key is absent. */
void *jm_map_get(const struct jm_map *map, int64_t key);

/* `value` is not NULL. False when memory ran out. */
bool jm_map_put(struct jm_map *map, int64_t key, void *value);

/* For a map that holds numbers above 0 instead of pointers. 0 when the key is absent. */
size_t jm_map_get_number(const struct jm_map *map, int64_t key);
bool jm_map_put_number(struct jm_map *map, int64_t key, size_t number);

void jm_map_remove(struct jm_map *map, int64_t key);
void jm_map_free(struct jm_map *map);

#endif
