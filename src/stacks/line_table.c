#include "stacks/line_table.h"

#include <limits.h>
#include <stdbool.h>

static int checked(int64_t line)
{
    return line >= 0 && line <= INT_MAX ? (int)line : JM_PAST_THE_CODE;
}

/* Each pair steps to the first instruction of the next line. */
static int line_by_lnotab(const struct jm_line_table *table, int64_t offset)
{
    int64_t line = table->first_line, start = 0;
    for (size_t i = 0; i + 1 < table->length; i += 2) {
        start += table->bytes[i];
        if (start > offset)
            break;
        line += (int8_t)table->bytes[i + 1];
    }
    return checked(line);
}

/* Each pair gives the length of a run of instructions, and the step to their line. */
static int line_by_pairs(const struct jm_line_table *table, int64_t offset)
{
    const int8_t no_line = -128;
    int64_t line = table->first_line, end = 0;
    for (size_t i = 0; i + 1 < table->length; i += 2) {
        int8_t step = (int8_t)table->bytes[i + 1];
        line += step == no_line ? 0 : step;
        end += table->bytes[i];
        if (offset < end)
            return checked(line);
    }
    return JM_PAST_THE_CODE;
}

/* Six bits a byte, lowest first, with bit 6 set while more follow. The lowest bit is the sign. */
static int64_t signed_varint(const struct jm_line_table *table, size_t at)
{
    int64_t value = 0;
    bool more = true;
    for (int shift = 0; more && shift < 36 && at < table->length; shift += 6, at++) {
        value |= (int64_t)(table->bytes[at] & 63) << shift;
        more = table->bytes[at] & 64;
    }
    return value & 1 ? -(value >> 1) : value >> 1;
}

/* An entry starts with a byte that has its top bit set, four bits of form and three of length. */
static int line_by_locations(const struct jm_line_table *table, int64_t offset)
{
    enum {
        SAME_LINE_FORM = 10, /* and the next two are one and two lines on */
        NO_COLUMNS_FORM = 13,
        LONG_FORM = 14
    };
    int64_t line = table->first_line, end = 0;
    for (size_t i = 0; i < table->length; i++) {
        unsigned char byte = table->bytes[i];
        if (!(byte & 0x80))
            continue;
        int form = (byte >> 3) & 15;
        if (form == NO_COLUMNS_FORM || form == LONG_FORM)
            line += signed_varint(table, i + 1);
        else if (form >= SAME_LINE_FORM && form < NO_COLUMNS_FORM)
            line += form - SAME_LINE_FORM;
        end += (int64_t)((byte & 7) + 1) * 2;
        if (offset < end)
            return checked(line);
    }
    return JM_PAST_THE_CODE;
}

int jm_line_at(const struct jm_line_table *table, int64_t offset)
{
    if (offset < 0 || table->length == 0)
        return checked(table->first_line);
    if (table->format == JM_LINES_LNOTAB)
        return line_by_lnotab(table, offset);
    if (table->format == JM_LINES_PAIRS)
        return line_by_pairs(table, offset);
    return line_by_locations(table, offset);
}
