/*
 * Reads another process's memory through /proc/PID/mem, which neither stops nor traces it.
 * Whatever comes back is input from outside: any pointer or length in it may be wrong.
 */
#ifndef JM_STACKS_MEMORY_H
#define JM_STACKS_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/array.h"

struct jm_address_range {
    uint64_t start, end;
};

struct jm_memory {
    int fd;
    bool replaced; /* the process has called exec or ended, so the descriptor reads nothing */
    JM_ARRAY(struct jm_address_range) devices; /* never read, since a driver would be called */
};

enum {
    JM_PAGE_BYTES = 4096,
    JM_CACHED_PAGES = 8
};

/* The pages of one walk. A page that is read whole holds frames from one moment. */
struct jm_page_cache {
    size_t pages_read;
    uint64_t addresses[JM_CACHED_PAGES];
    unsigned char pages[JM_CACHED_PAGES][JM_PAGE_BYTES];
};

bool jm_memory_read(struct jm_memory *memory, uint64_t address, void *out, size_t size);
bool jm_memory_read_cached(struct jm_memory *memory, struct jm_page_cache *cache, uint64_t address,
                           void *out, size_t size);
/* 0 when it cannot be read. */
uint64_t jm_memory_pointer(struct jm_memory *memory, uint64_t address);
void jm_memory_close(struct jm_memory *memory);

/* Fields of a struct that has been read as bytes. */
uint64_t jm_u64_at(const unsigned char *bytes, size_t offset);
int32_t jm_i32_at(const unsigned char *bytes, size_t offset);

#endif
