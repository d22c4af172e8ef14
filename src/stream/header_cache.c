#include "stream/header_cache.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static json_t *parse_joined(const char *first, size_t first_length, const char *second)
{
    char *text;
    if (asprintf(&text, "%.*s%s", (int)first_length, first, second) < 0)
        return NULL;
    json_t *value = json_loads(text, 0, NULL);
    free(text);
    return value;
}

json_t *jm_header_cache_parse(struct jm_header_cache *cache, const char *line)
{
    const char *rows = strstr(line, "\"rows\":");
    if (!rows)
        return NULL;
    if (!cache->text || strcmp(cache->text, rows) != 0) {
        json_t *end = parse_joined("{", 1, rows);
        jm_header_cache_free(cache);
        cache->text = strdup(rows);
        cache->rows = json_object_size(end) == 1 ? json_incref(json_object_get(end, "rows")) : NULL;
        json_decref(end);
    }
    json_t *header =
        cache->rows ? parse_joined(line, (size_t)(rows - line), "\"rows\":null}") : NULL;
    json_object_set(header, "rows", cache->rows);
    return header;
}

void jm_header_cache_free(struct jm_header_cache *cache)
{
    free(cache->text);
    json_decref(cache->rows);
    *cache = (struct jm_header_cache){0};
}
