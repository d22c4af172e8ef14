#include "base/host_list.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_NAMES = 65536,
    MAX_DIGITS = 9
};

struct expansion {
    void (*visit)(const char *name, void *context);
    void *context;
    char name[128];
    size_t count;
};

struct range {
    long first, last;
    int digits; /* leading zeros are part of the names */
};

/* These return what follows the part that they read, or NULL at a fault. */

static const char *read_number(const char *text, long *number)
{
    size_t digits = strspn(text, "0123456789");
    *number = strtol(text, NULL, 10);
    return digits > 0 && digits <= MAX_DIGITS ? text + digits : NULL;
}

static const char *read_range(const char *text, struct range *range)
{
    const char *rest = read_number(text, &range->first);
    if (!rest)
        return NULL;
    range->digits = (int)(rest - text);
    range->last = range->first;
    if (*rest == '-')
        rest = read_number(rest + 1, &range->last);
    bool ends_properly = rest && (*rest == ',' || *rest == ']');
    return ends_properly && range->last >= range->first ? rest : NULL;
}

/* Expands one entry, whose first `used` characters are in the name already. */
static const char *expand(struct expansion *expansion, size_t used, const char *text)
{
    size_t plain = strcspn(text, "[,");
    if (used + plain + MAX_DIGITS >= sizeof expansion->name)
        return NULL;
    memcpy(expansion->name + used, text, plain);
    used += plain;
    text += plain;
    if (*text != '[') {
        expansion->name[used] = '\0';
        if (used == 0 || ++expansion->count > MAX_NAMES)
            return NULL;
        expansion->visit(expansion->name, expansion->context);
        return text;
    }
    const char *close = strchr(text, ']');
    const char *rest = NULL;
    while (close && text != close) {
        struct range range;
        if (!(text = read_range(text + 1, &range)))
            return NULL;
        for (long number = range.first; number <= range.last; number++) {
            int digits =
                snprintf(expansion->name + used, MAX_DIGITS + 1, "%0*ld", range.digits, number);
            if (!(rest = expand(expansion, used + (size_t)digits, close + 1)))
                return NULL;
        }
    }
    return rest;
}

bool jm_host_list_visit(const char *list, void (*visit)(const char *name, void *context),
                        void *context)
{
    struct expansion expansion = {.visit = visit, .context = context};
    while ((list = expand(&expansion, 0, list)) && *list)
        list++;
    return list != NULL;
}
