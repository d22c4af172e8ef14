#include "stacks/symbols.h"

#include <elf.h>
#include <string.h>

enum {
    MAX_PROGRAM_HEADERS = 64,
    MAX_DYNAMIC_ENTRIES = 256,
    MAX_CHAIN_LENGTH = 256,
    MAX_NAME_BYTES = 32
};

static bool read_dynamic_section(struct jm_symbols *symbols, struct jm_memory *memory,
                                 const Elf64_Phdr *section)
{
    Elf64_Dyn entries[MAX_DYNAMIC_ENTRIES];
    size_t count = JM_MIN(section->p_memsz / sizeof *entries, MAX_DYNAMIC_ENTRIES);
    if (!jm_memory_read(memory, symbols->bias + section->p_vaddr, entries, count * sizeof *entries))
        return false;
    for (size_t i = 0; i < count && entries[i].d_tag != DT_NULL; i++) {
        /* glibc relocates these entries, and musl does not. */
        uint64_t address = entries[i].d_un.d_ptr;
        if (address < symbols->bias)
            address += symbols->bias;
        if (entries[i].d_tag == DT_GNU_HASH)
            symbols->hash_table = address;
        else if (entries[i].d_tag == DT_SYMTAB)
            symbols->symbol_table = address;
        else if (entries[i].d_tag == DT_STRTAB)
            symbols->names = address;
    }
    return symbols->hash_table && symbols->symbol_table && symbols->names;
}

bool jm_symbols_open(struct jm_symbols *symbols, struct jm_memory *memory, uint64_t start)
{
    Elf64_Ehdr file;
    Elf64_Phdr headers[MAX_PROGRAM_HEADERS];
    if (!jm_memory_read(memory, start, &file, sizeof file) ||
        memcmp(file.e_ident, ELFMAG, SELFMAG) != 0 || file.e_ident[EI_CLASS] != ELFCLASS64 ||
        file.e_phnum > MAX_PROGRAM_HEADERS ||
        !jm_memory_read(memory, start + file.e_phoff, headers, file.e_phnum * sizeof *headers))
        return false;

    const Elf64_Phdr *dynamic = NULL;
    uint64_t lowest_address = UINT64_MAX;
    for (size_t i = 0; i < file.e_phnum; i++) {
        if (headers[i].p_type == PT_LOAD)
            lowest_address = JM_MIN(lowest_address, headers[i].p_vaddr - headers[i].p_offset);
        else if (headers[i].p_type == PT_DYNAMIC)
            dynamic = &headers[i];
    }
    *symbols = (struct jm_symbols){.bias = start - lowest_address};
    return dynamic && read_dynamic_section(symbols, memory, dynamic);
}

static uint32_t gnu_hash(const char *name)
{
    uint32_t hash = 5381;
    for (; *name; name++)
        hash = hash * 33 + (unsigned char)*name;
    return hash;
}

static uint64_t address_if_named(const struct jm_symbols *symbols, struct jm_memory *memory,
                                 uint64_t index, const char *name)
{
    Elf64_Sym symbol;
    char found[MAX_NAME_BYTES];
    size_t size = strlen(name) + 1;
    bool matches = size <= sizeof found &&
                   jm_memory_read(memory, symbols->symbol_table + index * sizeof symbol, &symbol,
                                  sizeof symbol) &&
                   symbol.st_shndx != SHN_UNDEF &&
                   jm_memory_read(memory, symbols->names + symbol.st_name, found, size) &&
                   memcmp(found, name, size) == 0;
    return matches ? symbols->bias + symbol.st_value : 0;
}

/* The table is a header, a Bloom filter, the buckets, and then one hash for each symbol. */
uint64_t jm_symbols_find(const struct jm_symbols *symbols, struct jm_memory *memory,
                         const char *name)
{
    struct {
        uint32_t bucket_count, first_symbol, filter_words, filter_shift;
    } table;
    if (!jm_memory_read(memory, symbols->hash_table, &table, sizeof table) || !table.bucket_count)
        return 0;
    uint32_t hash = gnu_hash(name), first;
    uint64_t buckets = symbols->hash_table + sizeof table + table.filter_words * sizeof(uint64_t);
    uint64_t hashes = buckets + table.bucket_count * sizeof hash;
    if (!jm_memory_read(memory, buckets + hash % table.bucket_count * sizeof first, &first,
                        sizeof first) ||
        first < table.first_symbol)
        return 0;

    for (uint64_t index = first; index - first < MAX_CHAIN_LENGTH; index++) {
        uint32_t entry; /* its lowest bit marks the end of the chain */
        if (!jm_memory_read(memory, hashes + (index - table.first_symbol) * sizeof entry, &entry,
                            sizeof entry))
            return 0;
        uint64_t address =
            (entry | 1) == (hash | 1) ? address_if_named(symbols, memory, index, name) : 0;
        if (address || (entry & 1))
            return address;
    }
    return 0;
}
