/*
 * Looks up the exported symbols of a program or library in the memory where it is loaded. No file
 * is opened, so this works in a container and after the file was deleted.
 */
#ifndef JM_STACKS_SYMBOLS_H
#define JM_STACKS_SYMBOLS_H

#include "stacks/memory.h"

struct jm_symbols {
    uint64_t bias; /* added to the addresses that the file gives */
    uint64_t hash_table, symbol_table, names;
};

/* False unless a 64-bit ELF file with a GNU hash table is loaded at `start`. */
bool jm_symbols_open(struct jm_symbols *symbols, struct jm_memory *memory, uint64_t start);
/* The address of a symbol that this file defines, or 0. */
uint64_t jm_symbols_find(const struct jm_symbols *symbols, struct jm_memory *memory,
                         const char *name);

#endif
