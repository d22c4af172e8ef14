#include "base/buffer.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

static bool reserve(struct jm_buffer *buffer, size_t needed)
{
    if (needed <= buffer->capacity)
        return true;
    size_t capacity = JM_MAX(needed, buffer->capacity * 2);
    char *bytes = realloc(buffer->bytes, capacity);
    if (!bytes)
        return false;
    buffer->bytes = bytes;
    buffer->capacity = capacity;
    return true;
}

void jm_buffer_add(struct jm_buffer *buffer, const void *bytes, size_t length)
{
    if (length == 0)
        return;
    if (!reserve(buffer, buffer->length + length + 1)) {
        buffer->failed = true;
        return;
    }
    memcpy(buffer->bytes + buffer->length, bytes, length);
    buffer->length += length;
    buffer->bytes[buffer->length] = '\0';
}

void jm_buffer_add_text(struct jm_buffer *buffer, const char *text)
{
    jm_buffer_add(buffer, text, strlen(text));
}

/* Every value of every tick passes here, and snprintf would be most of a tick's cost. */
void jm_buffer_add_integer(struct jm_buffer *buffer, int64_t number)
{
    char digits[24];
    char *first = digits + sizeof digits;
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    do {
        *--first = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest);
    if (number < 0)
        *--first = '-';
    jm_buffer_add(buffer, first, (size_t)(digits + sizeof digits - first));
}

void jm_buffer_drop(struct jm_buffer *buffer, size_t length)
{
    if (length == 0)
        return;
    assert(length <= buffer->length);
    buffer->length -= length;
    memmove(buffer->bytes, buffer->bytes + length, buffer->length + 1);
}

void jm_buffer_truncate(struct jm_buffer *buffer, size_t length)
{
    assert(length <= buffer->length);
    buffer->length = length;
    if (buffer->bytes)
        buffer->bytes[length] = '\0';
}

bool jm_buffer_move(struct jm_buffer *to, struct jm_buffer *from)
{
    if (from->length > 0 && !reserve(to, to->length + from->length + 1))
        return false;
    jm_buffer_add(to, from->bytes, from->length);
    jm_buffer_truncate(from, 0);
    return true;
}

void jm_buffer_free(struct jm_buffer *buffer)
{
    free(buffer->bytes);
    *buffer = (struct jm_buffer){0};
}

size_t jm_buffer_count_texts(const struct jm_buffer *buffer)
{
    size_t count = 0;
    for (size_t at = 0; at < buffer->length; at++)
        count += buffer->bytes[at] == '\0';
    return count;
}
