/* Tells secrets by their names and shapes. It knows only ASCII, so that no locale changes it. */
#ifndef JM_MODEL_SECRET_WORDS_H
#define JM_MODEL_SECRET_WORDS_H

#include <stdbool.h>
#include <stddef.h>

/* A name or value within a longer text. */
struct jm_word {
    const char *start;
    size_t length;
};

/* The letters, digits, '-', '_' and '.' at the start of the text. */
struct jm_word jm_word_at(const char *text);

/* Whether it is one of these lower-case words, in any case. They have a space between them. */
bool jm_word_is_in(struct jm_word word, const char *list);

/* "OPENAI_KEY" and "dbPass" end like a secret's name. "SECRET_KEY_BASE" only mentions one. */
bool jm_ends_like_secret_name(struct jm_word name);
bool jm_names_a_secret(struct jm_word name);

/* Whether it has the shape of a well-known service's token. */
bool jm_looks_like_token(struct jm_word word);

#endif
