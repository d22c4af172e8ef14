#include "stacks/memory.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/descriptors.h"

static bool may_read(const struct jm_memory *memory, uint64_t address, size_t size)
{
    const uint64_t end_of_user_space = UINT64_C(1) << 56;
    if (address < JM_PAGE_BYTES || address >= end_of_user_space)
        return false;
    for (size_t i = 0; i < memory->devices.count; i++) {
        const struct jm_address_range *device = &memory->devices.items[i];
        if (address < device->end && address + size > device->start)
            return false;
    }
    return true;
}

bool jm_memory_read(struct jm_memory *memory, uint64_t address, void *out, size_t size)
{
    if (size == 0)
        return true;
    if (!may_read(memory, address, size))
        return false;
    ssize_t length = pread(memory->fd, out, size, (off_t)address);
    if (length == 0)
        memory->replaced = true;
    return length == (ssize_t)size;
}

static const unsigned char *page_at(struct jm_memory *memory, struct jm_page_cache *cache,
                                    uint64_t address)
{
    for (size_t i = 0; i < JM_MIN(cache->pages_read, JM_CACHED_PAGES); i++)
        if (cache->addresses[i] == address)
            return cache->pages[i];
    size_t slot = cache->pages_read % JM_CACHED_PAGES;
    if (!jm_memory_read(memory, address, cache->pages[slot], JM_PAGE_BYTES))
        return NULL;
    cache->addresses[slot] = address;
    cache->pages_read++;
    return cache->pages[slot];
}

bool jm_memory_read_cached(struct jm_memory *memory, struct jm_page_cache *cache, uint64_t address,
                           void *out, size_t size)
{
    for (size_t done = 0; done < size;) {
        size_t offset = (address + done) % JM_PAGE_BYTES;
        size_t length = JM_MIN(size - done, JM_PAGE_BYTES - offset);
        const unsigned char *page = page_at(memory, cache, address + done - offset);
        if (!page)
            return false;
        memcpy((char *)out + done, page + offset, length);
        done += length;
    }
    return true;
}

uint64_t jm_memory_pointer(struct jm_memory *memory, uint64_t address)
{
    uint64_t pointer;
    return jm_memory_read(memory, address, &pointer, sizeof pointer) ? pointer : 0;
}

void jm_memory_close(struct jm_memory *memory)
{
    jm_close(&memory->fd);
    free(memory->devices.items);
    *memory = (struct jm_memory){.fd = -1};
}

uint64_t jm_u64_at(const unsigned char *bytes, size_t offset)
{
    uint64_t value;
    memcpy(&value, bytes + offset, sizeof value);
    return value;
}

int32_t jm_i32_at(const unsigned char *bytes, size_t offset)
{
    int32_t value;
    memcpy(&value, bytes + offset, sizeof value);
    return value;
}
