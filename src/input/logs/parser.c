#include "input/logs/parser.h"

#include <string.h>

#include "base/text.h"

#define DIGITS "0123456789"
#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" DIGITS

static bool is_empty(const char *text)
{
    return !text[strspn(text, " \t,;|\"")];
}

/* Returns what follows "NAME: ", or all of the text. */
static const char *after_label(const char *text, struct jm_cell *label)
{
    const char *name = text + strspn(text, " ");
    size_t length = strspn(name, LETTERS_AND_DIGITS "._-");
    bool found = length > 0 && name[length] == ':' && name[length + 1] == ' ';
    *label = (struct jm_cell){name, found ? length : 0};
    return found ? name + length + 2 : text;
}

/* Returns what follows a time that a wrapper put in front, or NULL. */
static const char *after_time(const char *text, struct jm_timestamp *stamp)
{
    const char *end = jm_timestamp_scan(text + strspn(text, " ["), stamp);
    if (!end)
        return NULL;
    end += strspn(end, "]:");
    size_t spaces = strspn(end, " ");
    if (end[spaces] && strchr(",;|\t", end[spaces]))
        return end + spaces + 1;
    return spaces || !*end ? end + (spaces > 0) : NULL;
}

static bool is_only_a_time(const char *text, struct jm_timestamp *stamp)
{
    struct jm_cell label;
    text = after_label(text + strcspn(text, LETTERS_AND_DIGITS), &label);
    const char *end = jm_timestamp_scan(text + strspn(text, " "), stamp);
    return end && !strpbrk(end, LETTERS_AND_DIGITS);
}

static const char *without_prefixes(const char *text, struct jm_cell *label)
{
    struct jm_timestamp ignored;
    text = after_label(text, label);
    const char *rest = after_time(text, &ignored);
    return rest ? rest : text;
}

bool jm_log_dialect_of_header(struct jm_log_dialect *dialect, const char *line,
                              struct jm_cells *cells)
{
    struct jm_cell label;
    const char *text = without_prefixes(line, &label);
    dialect->notation = (struct jm_log_notation){0};
    dialect->follows_headers = true;
    dialect->shares_are_ratios = false;
    dialect->labelled = label.length > 0;
    return jm_log_layout_of_header(&dialect->layout, text, cells);
}

void jm_log_parser_start(struct jm_log_parser *parser, const struct jm_log_dialect *dialect)
{
    memset(parser, 0, sizeof *parser);
    parser->dialect = *dialect;
}

static void count(struct jm_log_tally *tally, int64_t more, int64_t line, struct jm_cell text)
{
    if (more > 0 && tally->count == 0) {
        tally->line = line;
        JM_CELL_SET(tally->text, text);
    }
    tally->count += more;
}

static bool read_cells(struct jm_log_parser *parser, const struct jm_log_layout *layout,
                       const char *text)
{
    return jm_log_row_split(&parser->row, layout, text, &parser->cells) &&
           jm_log_row_read(&parser->row, layout, &parser->cells, 0, &parser->dialect.notation);
}

static bool read_after_time(struct jm_log_parser *parser, const struct jm_log_layout *layout,
                            const char *text)
{
    struct jm_timestamp stamp;
    const char *rest = after_time(text, &stamp);
    if (!rest || is_empty(rest) || !read_cells(parser, layout, rest))
        return false;
    if (!parser->row.place.own_stamp) {
        parser->row.place.stamp = stamp;
        parser->row.place.own_stamp = true;
    }
    return true;
}

/* Leaves in `row.fault` what is wrong with the line as it stands. */
static bool read_row(struct jm_log_parser *parser, const struct jm_log_layout *layout,
                     const char *text)
{
    if (!jm_log_layout_has(layout, JM_LOG_TIME))
        return read_after_time(parser, layout, text) || read_cells(parser, layout, text);
    return read_cells(parser, layout, text) || read_after_time(parser, layout, text) ||
           read_cells(parser, layout, text);
}

/* A logger that is killed may stop inside the last cell, and 15 is not 1530. */
static bool is_cut_short(struct jm_log_parser *parser, const char *text, bool torn)
{
    const struct jm_log_layout *layout = &parser->dialect.layout;
    struct jm_cell last = parser->cells.items[layout->cell_count - 1];
    size_t length = (size_t)(last.text - text) + last.length;
    bool ends_with_digit = last.length > 0 && strchr(DIGITS, last.text[last.length - 1]);
    bool aligned = layout->format == JM_LOG_DMON && layout->separator == ' ' &&
                   parser->last_length == layout->ends[layout->cell_count - 1];
    bool is_shorter = aligned && length < parser->last_length;
    bool cut = torn && ends_with_digit && (parser->last_ended_with_unit || is_shorter);
    parser->last_length = length;
    parser->last_ended_with_unit = !ends_with_digit && jm_log_number_of(last).unit;
    if (cut)
        JM_TEXT_SET(parser->row.fault, "it is cut short");
    return cut;
}

static void deliver(struct jm_log_parser *parser, int64_t line, struct jm_cell label,
                    struct jm_log_row_sink *sink)
{
    struct jm_log_row *row = &parser->row;
    if (label.length)
        row->labels[JM_LOG_HOST] = label;
    if (!row->place.own_stamp)
        row->place.stamp = parser->next.stamp;
    row->place.after_break = parser->next.after_break;
    row->place.headers = parser->next.headers;
    row->place.starts_sample |= row->place.headers &&
                                parser->dialect.layout.format == JM_LOG_DCGMI &&
                                !parser->dialect.labelled;
    parser->next = (struct jm_log_place){.stamp = parser->next.stamp};
    for (enum jm_log_flaw flaw = 0; flaw < JM_LOG_FLAW_COUNT; flaw++)
        count(&parser->flaws[flaw], row->flaws[flaw], line, row->flawed[flaw]);
    parser->header_confirmed |= parser->seen_header &&
                                parser->skipped.count == parser->skipped_at_header &&
                                row->numbers > 0;
    parser->rows++;
    sink->put(sink, row);
}

static bool take_rows(struct jm_log_parser *parser, const struct jm_line *line,
                      struct jm_log_row_sink *sink)
{
    struct jm_cell label = {"", 0};
    const char *text = parser->dialect.labelled ? after_label(line->text, &label) : line->text;
    if (parser->has_next_layout && read_row(parser, &parser->next_layout, text)) {
        parser->dialect.layout = parser->next_layout;
        parser->has_next_layout = false;
    } else if (!read_row(parser, &parser->dialect.layout, text)) {
        return false;
    }
    if (is_cut_short(parser, text, line->torn))
        return false;
    size_t items = parser->row.list_length;
    deliver(parser, line->number, label, sink);
    for (size_t item = 1; item < items; item++) {
        if (!jm_log_row_read(&parser->row, &parser->dialect.layout, &parser->cells, item,
                             &parser->dialect.notation))
            return false;
        deliver(parser, line->number, label, sink);
    }
    return true;
}

/* Another tool's header may stand in the same file; its rows then do not fit, and are skipped. */
static bool take_header(struct jm_log_parser *parser, const char *text)
{
    uint64_t hash = jm_text_hash(text);
    if (hash != parser->header_hash) {
        struct jm_log_layout *found = &parser->scratch;
        if (!jm_log_layout_of_header(found, text, &parser->cells))
            return false;
        bool is_another_tools =
            parser->dialect.follows_headers && found->format != parser->dialect.layout.format;
        if (is_another_tools || jm_log_layout_has(found, JM_LOG_PID))
            return false;
        parser->has_next_layout = parser->dialect.follows_headers;
        parser->next_layout = *found;
        if (parser->dialect.shares_are_ratios)
            jm_log_layout_take_as_ratios(&parser->next_layout);
        parser->header_hash = hash;
    }
    parser->seen_header = parser->next.after_break = true;
    parser->skipped_at_header = parser->skipped.count;
    parser->next.headers += parser->next.headers < 2;
    return true;
}

static bool take_units(struct jm_log_parser *parser, const char *text)
{
    bool may_be_units = parser->next.headers > 0 || !parser->dialect.follows_headers;
    if (!may_be_units)
        return false;
    struct jm_log_layout *layout =
        parser->has_next_layout ? &parser->next_layout : &parser->dialect.layout;
    return jm_log_layout_take_units(layout, text, &parser->cells);
}

static void skip(struct jm_log_parser *parser, const struct jm_line *line)
{
    struct jm_cell text = jm_cell_trimmed(line->text, line->text + line->length);
    size_t digits = 0;
    size_t letters = 0;
    for (size_t i = 0; i < text.length; i++) {
        digits += text.text[i] >= '0' && text.text[i] <= '9';
        letters += (text.text[i] | 0x20) >= 'a' && (text.text[i] | 0x20) <= 'z';
    }
    if (parser->rows == 0 && digits > 2 * parser->near_miss.digits) {
        parser->near_miss.line = line->number;
        parser->near_miss.digits = digits;
        JM_TEXT_SET(parser->near_miss.fault, parser->row.fault);
    }
    /* A title above the table is no loss. */
    if (parser->rows > 0 || parser->seen_header || digits > letters * 3)
        count(&parser->skipped, 1, line->number, text);
    parser->next.headers = parser->next.headers > 0;
}

void jm_log_parser_line(struct jm_log_parser *parser, const struct jm_line *line,
                        struct jm_log_row_sink *sink)
{
    if (is_empty(line->text))
        return;
    struct jm_timestamp stamp;
    /* Under a header of one column, a line with only a time would pass for a row. */
    bool is_time_line =
        parser->dialect.layout.cell_count == 1 && is_only_a_time(line->text, &stamp);
    if (!is_time_line && take_rows(parser, line, sink))
        return;
    struct jm_cell label;
    const char *text = without_prefixes(line->text, &label);
    if (is_only_a_time(line->text, &stamp)) {
        parser->next.stamp = stamp;
        parser->next.after_break = true;
    } else if (!strpbrk(text, LETTERS_AND_DIGITS "%")) {
        parser->next.after_break = true;
    } else if (!take_header(parser, text) && !take_units(parser, text)) {
        skip(parser, line);
    }
}
