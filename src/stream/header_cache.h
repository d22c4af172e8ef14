/*
 * Most of a header describes the rows, and that part is the same in all the recordings of a sweep.
 * Parsing it each time would take longer than reading a short run.
 */
#ifndef JM_STREAM_HEADER_CACHE_H
#define JM_STREAM_HEADER_CACHE_H

#include <jansson.h>

/* It starts as all zeros. */
struct jm_header_cache {
    char *text; /* from the key "rows" to the end of the line */
    json_t *rows;
};

/* As json_loadb. NULL also for a header that does not end with its rows. */
json_t *jm_header_cache_parse(struct jm_header_cache *cache, const char *line);
void jm_header_cache_free(struct jm_header_cache *cache);

#endif
