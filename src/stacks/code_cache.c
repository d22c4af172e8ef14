#include "stacks/code_cache.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

enum {
    MAX_CHARACTERS = 256,
    MAX_STRING_LENGTH = 1 << 16,
    MAX_LINE_TABLE_BYTES = 1 << 20,
    FULL_CACHE_BYTES = 2 << 20,
    STR_KIND_MASK = 0x1c,
    STR_COMPACT = 0x20,
    STR_ASCII = 0x40
};

/* Returns the end of what it wrote. Surrogates come out as invalid UTF-8, and later as '?'. */
static char *add_utf8(char *out, uint32_t character)
{
    static const unsigned char first_bits[] = {0x00, 0xc0, 0xe0, 0xf0};
    if (character == 0 || character > 0x10ffff)
        character = '?';
    int following = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    *out++ = (char)(first_bits[following] | character >> (6 * following));
    while (following-- > 0)
        *out++ = (char)(0x80 | ((character >> (6 * following)) & 63));
    return out;
}

/* Of a text that is too long this keeps the end, which is the telling part of a path. */
static void copy_end(char *out, size_t size, const char *text)
{
    size_t length = strlen(text);
    if (length < size) {
        jm_text_copy(out, size, text);
        return;
    }
    const char *end = text + length - (size - sizeof "...");
    while ((*end & 0xc0) == 0x80)
        end++;
    jm_text_format(out, size, "...%s", end);
}

static bool read_string(const struct jm_python_layout *layout, struct jm_memory *memory,
                        uint64_t address, char *out, size_t size)
{
    unsigned char header[JM_PY_STR_FLAGS + 1], data[MAX_CHARACTERS * sizeof(uint32_t)];
    if (!jm_memory_read(memory, address, header, sizeof header))
        return false;
    uint64_t length = jm_u64_at(header, JM_PY_OBJECT_LENGTH);
    unsigned char flags = header[JM_PY_STR_FLAGS];
    size_t width = (flags & STR_KIND_MASK) >> 2;
    if (!(flags & STR_COMPACT) || (width != 1 && width != 2 && width != 4) ||
        length > MAX_STRING_LENGTH)
        return false;

    size_t kept = JM_MIN(length, MAX_CHARACTERS);
    uint64_t start = address + (flags & STR_ASCII ? layout->ascii_header : layout->compact_header);
    if (!jm_memory_read(memory, start + (length - kept) * width, data, kept * width))
        return false;
    char text[sizeof data + 1], *end = text;
    for (size_t i = 0; i < kept; i++) {
        uint32_t character = 0;
        memcpy(&character, data + i * width, width);
        end = add_utf8(end, character);
    }
    *end = '\0';
    copy_end(out, size, text);
    return true;
}

static bool read_line_table(struct jm_memory *memory, uint64_t address, struct jm_line_table *table)
{
    uint64_t length;
    if (!jm_memory_read(memory, address + JM_PY_OBJECT_LENGTH, &length, sizeof length) ||
        length > MAX_LINE_TABLE_BYTES)
        return false;
    table->length = length;
    table->bytes = malloc(length + 1);
    return table->bytes && jm_memory_read(memory, address + JM_PY_BYTES_DATA, table->bytes, length);
}

static bool read_parts(const struct jm_python_layout *layout, struct jm_memory *memory,
                       struct jm_code_object *code)
{
    struct jm_code *names = &code->names;
    return read_string(layout, memory, code->file_address, names->file, sizeof names->file) &&
           read_string(layout, memory, code->name_address, names->function,
                       sizeof names->function) &&
           read_line_table(memory, code->lines_address, &code->lines);
}

static struct jm_code_object *add_object(struct jm_code_cache *cache)
{
    struct jm_code_object *code = calloc(1, sizeof *code);
    struct jm_code_object **slot = code ? JM_ARRAY_PUSH(&cache->objects) : NULL;
    if (!slot) {
        free(code);
        return NULL;
    }
    return *slot = code;
}

/* The object is read each time, since CPython gives a freed object's address to the next one. */
struct jm_code_object *jm_code_at(struct jm_code_cache *cache,
                                  const struct jm_interpreter *interpreter,
                                  struct jm_memory *memory, uint64_t address)
{
    const struct jm_python_layout *layout = interpreter->layout;
    unsigned char bytes[JM_PY_CODE_BYTES];
    if (!jm_memory_read(memory, address, bytes, sizeof bytes) ||
        jm_u64_at(bytes, JM_PY_OBJECT_TYPE) != interpreter->code_type)
        return NULL;
    uint64_t file = jm_u64_at(bytes, layout->code_file), name = jm_u64_at(bytes, layout->code_name);
    uint64_t lines = jm_u64_at(bytes, layout->code_lines);
    int first_line = jm_i32_at(bytes, layout->code_first_line);

    struct jm_code_object *code = jm_map_get(&cache->by_address, (int64_t)address);
    if (code && code->file_address == file && code->name_address == name &&
        code->lines_address == lines && code->lines.first_line == first_line)
        return code;

    code = cache->bytes < 2 * (size_t)FULL_CACHE_BYTES ? add_object(cache) : NULL;
    if (!code)
        return NULL;
    *code = (struct jm_code_object){.lines = {layout->line_format, first_line, NULL, 0},
                                    .file_address = file,
                                    .name_address = name,
                                    .lines_address = lines};
    bool is_valid = read_parts(layout, memory, code);
    code->meaning = jm_code_meaning(&code->names);
    cache->bytes += sizeof *code + code->lines.length;
    return is_valid && jm_map_put(&cache->by_address, (int64_t)address, code) ? code : NULL;
}

bool jm_code_cache_is_full(const struct jm_code_cache *cache)
{
    return cache->bytes >= FULL_CACHE_BYTES;
}

void jm_code_cache_clear(struct jm_code_cache *cache)
{
    for (size_t i = 0; i < cache->objects.count; i++) {
        free(cache->objects.items[i]->lines.bytes);
        free(cache->objects.items[i]);
    }
    free(cache->objects.items);
    jm_map_free(&cache->by_address);
    *cache = (struct jm_code_cache){0};
}
