#include "base/map.h"

#include <assert.h>
#include <stdlib.h>

struct jm_map_slot {
    int64_t key;
    void *value; /* NULL in an empty slot */
};

static size_t home_of(const struct jm_map *map, int64_t key)
{
    return (size_t)(((uint64_t)key * UINT64_C(0x9e3779b97f4a7c15)) >> 32) & (map->capacity - 1);
}

static struct jm_map_slot *slot_for(const struct jm_map *map, int64_t key)
{
    size_t at = home_of(map, key);
    while (map->slots[at].value && map->slots[at].key != key)
        at = (at + 1) & (map->capacity - 1);
    return &map->slots[at];
}

static bool grow(struct jm_map *map)
{
    struct jm_map grown = {.count = map->count, .capacity = map->capacity ? map->capacity * 2 : 16};
    grown.slots = calloc(grown.capacity, sizeof *grown.slots);
    if (!grown.slots)
        return false;
    for (size_t i = 0; i < map->capacity; i++)
        if (map->slots[i].value)
            *slot_for(&grown, map->slots[i].key) = map->slots[i];
    free(map->slots);
    *map = grown;
    return true;
}

void *jm_map_get(const struct jm_map *map, int64_t key)
{
    return map->capacity ? slot_for(map, key)->value : NULL;
}

bool jm_map_put(struct jm_map *map, int64_t key, void *value)
{
    assert(value);
    if (map->count * 2 >= map->capacity && !grow(map))
        return false;
    struct jm_map_slot *slot = slot_for(map, key);
    map->count += !slot->value;
    *slot = (struct jm_map_slot){key, value};
    return true;
}

void jm_map_remove(struct jm_map *map, int64_t key)
{
    if (!jm_map_get(map, key))
        return;
    size_t mask = map->capacity - 1;
    size_t hole = (size_t)(slot_for(map, key) - map->slots);
    /* Entries that probed past the hole move back into it, so no tombstones build up. */
    for (size_t at = (hole + 1) & mask; map->slots[at].value; at = (at + 1) & mask) {
        size_t from_home = (at - home_of(map, map->slots[at].key)) & mask;
        size_t from_hole = (at - hole) & mask;
        if (from_home >= from_hole) {
            map->slots[hole] = map->slots[at];
            hole = at;
        }
    }
    map->slots[hole].value = NULL;
    map->count--;
}

void jm_map_free(struct jm_map *map)
{
    free(map->slots);
    *map = (struct jm_map){0};
}

size_t jm_map_get_number(const struct jm_map *map, int64_t key)
{
    return (uintptr_t)jm_map_get(map, key);
}

bool jm_map_put_number(struct jm_map *map, int64_t key, size_t number)
{
    return jm_map_put(map, key, (void *)number); /* NOLINT(performance-no-int-to-ptr) */
}
