#include "stream/row.h"

#include <string.h>

#include "base/array.h"

/* Any number of this many digits fits an int64_t. */
enum {
    MAX_DIGITS = 18
};

static const char *skip_blanks(const char *at)
{
    while (*at == ' ' || *at == '\t' || *at == '\r')
        at++;
    return at;
}

static const char *scan_digits(const char *at, int64_t *cell)
{
    const char *first = at;
    uint64_t number = 0;
    for (unsigned digit; (digit = (unsigned)(*at - '0')) < 10; at++)
        number = number * 10 + digit;
    *cell = (int64_t)number;
    return at > first && at - first <= MAX_DIGITS ? at : NULL;
}

/* Returns what follows the cell, or NULL. */
static const char *scan_cell(const char *at, int64_t *cell)
{
    if (*at >= '0' && *at <= '9')
        return scan_digits(at, cell);
    at = skip_blanks(at);
    if (at[0] == 'n' && at[1] == 'u' && at[2] == 'l' && at[3] == 'l') {
        *cell = JM_NULL_CELL;
        return at + 4;
    }
    bool negative = *at == '-';
    at = scan_digits(at + negative, cell);
    if (at && negative)
        *cell = -*cell;
    return at;
}

static const char *scan_tag(const char *at, char *tag)
{
    at = skip_blanks(at);
    if (*at != '[')
        return NULL;
    at = skip_blanks(at + 1);
    const char *end = *at == '"' ? strchr(at + 1, '"') : NULL;
    if (!end)
        return NULL;
    *tag = (char)(end == at + 2 ? at[1] : '\0');
    return end + 1;
}

bool jm_row_scan(const char *line, size_t length, struct jm_row *row)
{
    size_t count = 0;
    row->tag = '\0';
    const char *at = scan_tag(line, &row->tag);
    while (at) {
        if (*at != ',')
            at = skip_blanks(at);
        if (*at != ',' || count == JM_COUNT_OF(row->cells))
            break;
        at = scan_cell(at + 1, &row->cells[count++]);
    }
    row->count = count;
    return at && *at == ']' && skip_blanks(at + 1) == line + length;
}
