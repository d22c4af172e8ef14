#include "model/secrets.h"

#include <ctype.h>
#include <string.h>

#include "base/array.h"
#include "base/buffer.h"

#define MASK "***"
#define BLANKS " \t\n"

/* How a name ends, in lower case and without separators. "--max-tokens" ends in none of them. */
static const char *const secret_endings[] = {
    "token",      "password",   "passwd",     "passphrase",  "secret",        "apikey",
    "accesskey",  "secretkey",  "privatekey", "authkey",     "licensekey",    "wandbkey",
    "accountkey", "sessionkey", "credential", "credentials", "authorization",
};
static const char *const secret_names[] = {"key", "pass", "auth"};

static bool is_name_character(char character)
{
    return isalnum((unsigned char)character) || character == '-' || character == '_' ||
           character == '.';
}

static bool names_a_secret(const char *name, size_t length)
{
    char plain[24] = "";
    char *first = plain + sizeof plain - 1;
    while (length > 0 && first > plain)
        if (isalnum((unsigned char)name[--length]))
            *--first = (char)tolower((unsigned char)name[length]);
    size_t plain_length = strlen(first);
    for (size_t i = 0; i < JM_COUNT_OF(secret_endings); i++) {
        size_t ending = strlen(secret_endings[i]);
        if (plain_length >= ending && strcmp(first + plain_length - ending, secret_endings[i]) == 0)
            return true;
    }
    for (size_t i = 0; i < JM_COUNT_OF(secret_names); i++)
        if (strcmp(first, secret_names[i]) == 0)
            return true;
    return false;
}

/* A value runs to the next blank outside quotes. */
static const char *skip_value(const char *at)
{
    for (char quote = '\0'; *at && (quote || !strchr(BLANKS, *at)); at++) {
        if (*at == '\\' && at[1])
            at++;
        else if (*at == quote)
            quote = '\0';
        else if (!quote && (*at == '"' || *at == '\''))
            quote = *at;
    }
    return at;
}

/* Where the value starts, if the name that ends at `end` is a secret's and has one; else NULL. */
static const char *find_value(const char *name, const char *end)
{
    bool is_scheme =
        end - name == 6 && (!strncmp(name, "Bearer", 6) || !strncmp(name, "bearer", 6));
    if (!is_scheme && !names_a_secret(name, (size_t)(end - name)))
        return NULL;
    const char *mark = end + (*end == '"' || *end == '\'');
    const char *value = NULL;
    if (*mark == '=' || *mark == ':')
        value = mark + 1 + (*mark == ':' ? strspn(mark + 1, BLANKS) : 0);
    else if ((*name == '-' || is_scheme) && *end && strchr(BLANKS, *end))
        value = end + strspn(end, BLANKS);
    /* "Authorization: Bearer x" has a word in between. */
    if (value && (!strncmp(value, "Bearer ", 7) || !strncmp(value, "Basic ", 6)))
        value = strchr(value, ' ') + 1;
    return value && *value && strncmp(value, "--", 2) != 0 ? value : NULL;
}

/* At "://": copies up to the host, without what is secret in "user:password@" or "token@". */
static const char *copy_url_start(struct jm_buffer *out, const char *at)
{
    const char *user = at + strlen("://");
    const char *host = memrchr(user, '@', strcspn(user, "/" BLANKS));
    if (!host) {
        jm_buffer_add_text(out, "://");
        return user;
    }
    const char *colon = memchr(user, ':', (size_t)(host - user));
    jm_buffer_add(out, at, (size_t)((colon ? colon + 1 : user) - at));
    jm_buffer_add_text(out, MASK);
    return host;
}

static void mask_text(struct jm_buffer *out, const char *text)
{
    for (const char *at = text; *at;) {
        const char *end = at;
        while (is_name_character(*end))
            end++;
        const char *value = end > at ? find_value(at, end) : NULL;
        if (value) {
            jm_buffer_add(out, at, (size_t)(value - at));
            jm_buffer_add_text(out, MASK);
            /* In an argument of its own, all that follows "name=" is the value, blanks too. */
            at = at == text && *text == '-' && *end == '=' ? strchr(at, '\0') : skip_value(value);
        } else if (strncmp(at, "://", 3) == 0) {
            at = copy_url_start(out, at);
        } else {
            end += end == at;
            jm_buffer_add(out, at, (size_t)(end - at));
            at = end;
        }
    }
}

static bool is_bare_secret_option(const char *argument)
{
    const char *end = argument;
    while (is_name_character(*end))
        end++;
    return argument[0] == '-' && !*end && names_a_secret(argument, (size_t)(end - argument));
}

void jm_arguments_add_masked(struct jm_arguments *arguments, const char *argument,
                             struct jm_masking *masking)
{
    struct jm_buffer masked = {0};
    if (masking->value_is_next && strncmp(argument, "--", 2) != 0)
        jm_buffer_add_text(&masked, MASK);
    else
        mask_text(&masked, argument);
    masking->value_is_next = is_bare_secret_option(argument);
    jm_arguments_add(arguments, masked.bytes ? masked.bytes : "");
    jm_buffer_free(&masked);
}
