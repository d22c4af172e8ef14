/* Text from outside, made safe to store and to show. */
#ifndef JM_BASE_TEXT_H
#define JM_BASE_TEXT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* Copies as valid UTF-8, with '?' for each byte that is not, cut at a character to fit. */
void jm_text_copy(char *out, size_t size, const char *text);

/* As jm_text_copy, and control and direction characters become '?' too: safe on a terminal. */
void jm_text_printable(char *out, size_t size, const char *text);

/* As snprintf, then as jm_text_copy. */
void jm_text_format(char *out, size_t size, const char *format, ...) JM_PRINTF(3);

/* Appends to a text of `size` bytes, as jm_text_printable would, cutting what does not fit. */
void jm_append(char *text, size_t size, const char *format, ...) JM_PRINTF(3);
__attribute__((format(printf, 3, 0))) void jm_append_list(char *text, size_t size,
                                                          const char *format, va_list arguments);

#define JM_TEXT_SET(field, text) jm_text_copy((field), sizeof(field), (text))

/* In valid UTF-8: the characters in at most `bytes`, and the bytes of at most `characters`. */
size_t jm_text_length(const char *text, size_t bytes);
size_t jm_text_span(const char *text, size_t characters);

/* FNV-1a: the same on every machine, and no defence against a chosen text. */
uint64_t jm_text_hash(const char *text);

bool jm_text_starts_with(const char *text, const char *prefix);

#endif
