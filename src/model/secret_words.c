#include "model/secret_words.h"

#include <string.h>

#include "base/array.h"
#include "base/text.h"

#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"

enum {
    LONGEST_ENDING = 16,
    LEAST_MIXED_RUN = 10, /* of a token's letters and digits */
    LEAST_PLAIN_RUN = 20  /* likewise, in lower case alone */
};

/* These count at the end of a name even without a separator. "--max-tokens" ends in none. */
static const char secret_endings[] =
    "token password passwd passphrase secret secrets apikey accesskey secretkey privatekey authkey "
    "licensekey wandbkey accountkey sessionkey openaikey credential credentials authorization "
    "dbpass connectionstring";

/* These count only as a whole last word, so "--hotkey" and "--bypass" are no secrets. */
static const char last_words[] =
    "key keys pass pwd pw auth sig signature pat cookie creds jwt bearer otp passcode sas";

/* These count anywhere in a name, unless its last word shows that it holds something else. */
static const char inner_words[] = "secret password passwd token apikey";
static const char harmless_last_words[] =
    "file path dir folder name type len length size count limit budget id ids level";

static const char *const token_prefixes[] = {
    "hf_",  "sk-",         "sk_",       "ghp_",      "gho_",  "ghs_",  "ghu_",
    "ghr_", "github_pat_", "glpat-",    "xoxb-",     "xoxp-", "xoxa-", "AKIA",
    "ASIA", "AIza",        "ya29.",     "eyJ",       "pypi-", "npm_",  "gsk_",
    "r8_",  "nvapi-",      "wandb_v1_", "dckr_pat_", "xai-",  "pplx-", "api_org_"};

static bool is_one_of(char character, const char *set)
{
    return character && strchr(set, character);
}

struct jm_word jm_word_at(const char *text)
{
    return (struct jm_word){text, strspn(text, LOWER UPPER DIGITS "-_.")};
}

static char lower(char character)
{
    return (char)(is_one_of(character, UPPER) ? character - 'A' + 'a' : character);
}

bool jm_word_is_in(struct jm_word word, const char *list)
{
    for (size_t length; (length = strcspn(list, " ")); list += length + (list[length] == ' ')) {
        size_t same = 0;
        while (same < length && same < word.length && lower(word.start[same]) == list[same])
            same++;
        if (same == length && same == word.length)
            return true;
    }
    return false;
}

/* Takes the last word off a name in any style. Digits separate too, as in "TOKEN2". */
static struct jm_word take_last_word(struct jm_word *name)
{
    const char *text = name->start;
    size_t end = name->length;
    while (end > 0 && !is_one_of(text[end - 1], LOWER UPPER))
        end--;
    size_t start = end;
    while (start > 0 && is_one_of(text[start - 1], LOWER))
        start--;
    bool is_upper_case = start == end;
    while (start > 0 && is_one_of(text[start - 1], UPPER)) {
        start--;
        if (!is_upper_case)
            break;
    }
    name->length = start;
    return (struct jm_word){text + start, end - start};
}

bool jm_ends_like_secret_name(struct jm_word name)
{
    char letters[LONGEST_ENDING];
    size_t first = sizeof letters;
    for (size_t at = name.length; at-- > 0 && first > 0;) {
        if (!is_one_of(name.start[at], LOWER UPPER))
            continue;
        letters[--first] = name.start[at];
        if (jm_word_is_in((struct jm_word){letters + first, sizeof letters - first},
                          secret_endings))
            return true;
    }
    return jm_word_is_in(take_last_word(&name), last_words);
}

bool jm_names_a_secret(struct jm_word name)
{
    if (jm_ends_like_secret_name(name))
        return true;
    if (jm_word_is_in(take_last_word(&name), harmless_last_words))
        return false;
    while (name.length > 0)
        if (jm_word_is_in(take_last_word(&name), inner_words))
            return true;
    return false;
}

/* "hf_transformers" has a token's prefix, but nothing that looks random. */
static bool has_random_part(const char *at, const char *end)
{
    for (size_t run; at < end; at += run + 1) {
        run = strspn(at, LOWER UPPER DIGITS);
        if (run >= (strspn(at, LOWER) == run ? LEAST_PLAIN_RUN : LEAST_MIXED_RUN))
            return true;
    }
    return false;
}

bool jm_looks_like_token(struct jm_word word)
{
    for (size_t i = 0; i < JM_COUNT_OF(token_prefixes); i++)
        if (jm_text_starts_with(word.start, token_prefixes[i]) &&
            has_random_part(word.start + strlen(token_prefixes[i]), word.start + word.length))
            return true;
    return false;
}
