/* A growing run of bytes. It starts as all zeros, and remembers if memory ran out. */
#ifndef JM_BASE_BUFFER_H
#define JM_BASE_BUFFER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct jm_buffer {
    char *bytes; /* followed by a NUL once anything was added */
    size_t length, capacity;
    bool failed;
};

void jm_buffer_add(struct jm_buffer *buffer, const void *bytes, size_t length);
void jm_buffer_add_text(struct jm_buffer *buffer, const char *text);
void jm_buffer_add_integer(struct jm_buffer *buffer, int64_t number);

/* Removes the first `length` bytes. */
void jm_buffer_drop(struct jm_buffer *buffer, size_t length);

/* Keeps only the first `length` bytes. */
void jm_buffer_truncate(struct jm_buffer *buffer, size_t length);

/* Appends all of `from` and empties it. When memory runs out it changes neither, and is false. */
bool jm_buffer_move(struct jm_buffer *to, struct jm_buffer *from);

void jm_buffer_free(struct jm_buffer *buffer);

/* In a buffer of texts that are each followed by a NUL, how many there are. */
size_t jm_buffer_count_texts(const struct jm_buffer *buffer);

#endif
