#include "input/logs/layout.h"

#include <string.h>

#include "base/array.h"
#include "base/text.h"

/* Its unit is the last thing in brackets, or else its last word. */
static const struct jm_log_unit *split_off_unit(struct jm_cell *name)
{
    const char *end = name->text + name->length, *at = end;
    bool is_bracketed = name->length > 0 && strchr("])", end[-1]);
    while (at > name->text && !strchr(is_bracketed ? "[(" : "_ .", at[-1]))
        at--;
    if (!is_bracketed && name->length > 1 && end[-1] == '%')
        at = end - 1;
    const struct jm_log_unit *unit =
        at > name->text ? jm_log_unit_find(jm_cell_trimmed(at, JM_MAX(end - is_bracketed, at)))
                        : NULL;
    if (unit)
        *name = jm_cell_trimmed(name->text, at - is_bracketed);
    return unit;
}

/* Reads "power.draw [W]", "Power Draw (W)" and "power_draw_w" alike. */
static struct jm_log_column read_name(struct jm_cell name, enum jm_log_format format)
{
    bool ends_in_unit = name.length > 0 && strchr("])%", name.text[name.length - 1]);
    struct jm_log_column column = {.meaning =
                                       ends_in_unit ? NULL : jm_log_meaning_find(name, format)};
    if (!column.meaning) {
        column.unit = split_off_unit(&name);
        column.meaning = jm_log_meaning_find(name, format);
    }
    if (column.meaning && column.unit && !jm_log_unit_fits(column.unit, column.meaning))
        column.meaning = NULL;
    if (!column.meaning) {
        column.guess = jm_log_meaning_of_words(name, column.unit);
        column.meaning = column.guess.meaning;
    }
    if (column.meaning && !column.unit)
        column.unit = jm_log_usual_unit(column.meaning);
    return column;
}

static enum jm_log_format likeliest_format(const struct jm_cells *names)
{
    size_t votes[JM_LOG_FORMAT_COUNT] = {0};
    bool has_own_words = false;
    for (size_t i = 0; i < names->count; i++) {
        if (jm_log_format_signed_by(names->items[i]) != JM_LOG_FORMAT_COUNT)
            return jm_log_format_signed_by(names->items[i]);
        for (enum jm_log_format format = 0; format <= JM_LOG_RESOURCE_MONITOR; format++) {
            struct jm_log_column column = read_name(names->items[i], format);
            has_own_words |= column.guess.meaning || column.guess.doubt;
            if (!column.meaning || column.guess.meaning)
                break;
            votes[format] +=
                (column.meaning->formats ? column.meaning->formats : 1U << JM_LOG_QUERY) >> format &
                1;
        }
    }
    enum jm_log_format best = 0;
    for (enum jm_log_format format = 0; format < JM_LOG_FORMAT_COUNT; format++)
        best = votes[format] > votes[best] ? format : best;
    return has_own_words && 4 * votes[best] <= 3 * names->count ? JM_LOG_CUSTOM : best;
}

static void note_unread(struct jm_log_layout *layout, struct jm_cell name, const char *doubt)
{
    enum {
        LONGEST_NAME = 48
    };
    int length = (int)JM_MIN(name.length, LONGEST_NAME);
    if (doubt && strlen(layout->doubts) + name.length + strlen(doubt) + 8 < sizeof layout->doubts)
        jm_append(layout->doubts, sizeof layout->doubts, "%s'%.*s' %s", *layout->doubts ? "; " : "",
                  length, name.text, doubt);
    else if (strlen(layout->unread) + LONGEST_NAME + 3 < sizeof layout->unread)
        jm_append(layout->unread, sizeof layout->unread, "%s%.*s", *layout->unread ? ", " : "",
                  length, name.text);
    else
        layout->more_unread++;
}

void jm_log_layout_take_as_ratios(struct jm_log_layout *layout)
{
    for (size_t i = 0; i < layout->number_count; i++)
        if (layout->numbers[i].guess.may_be_ratio)
            layout->numbers[i].unit = jm_log_unit_find((struct jm_cell){"ratio", strlen("ratio")});
}

static bool is_better(const struct jm_log_column *a, const struct jm_log_column *b)
{
    if (a->guess.meaning || b->guess.meaning)
        return !a->guess.meaning;
    return a->meaning < b->meaning;
}

static void add_column(struct jm_log_layout *layout, struct jm_log_column column)
{
    layout->known_count++;
    if (column.meaning->role == JM_LOG_TIME && !jm_log_layout_has(layout, JM_LOG_TIME))
        layout->time_unit = column.unit;
    if (column.meaning->role < JM_LOG_LABELS_END) {
        if (!jm_log_layout_has(layout, column.meaning->role))
            layout->labels[column.meaning->role] = (int)column.cell;
        return;
    }
    size_t at = layout->number_count++;
    for (; at > 0 && is_better(&column, &layout->numbers[at - 1]); at--)
        layout->numbers[at] = layout->numbers[at - 1];
    layout->numbers[at] = column;
}

/* False when there is nothing to read under these names. */
static bool lay_out(struct jm_log_layout *layout, const struct jm_cells *names, char separator)
{
    if (names->count > JM_MAX_COLUMNS)
        return false;
    layout->format = likeliest_format(names);
    layout->separator = separator;
    layout->cell_count = names->count;
    layout->time_unit = NULL;
    layout->number_count = layout->known_count = layout->more_unread = 0;
    *layout->unread = *layout->doubts = '\0';
    for (size_t i = 0; i < JM_LOG_LABELS_END; i++)
        layout->labels[i] = JM_NONE;
    bool has_reading = false;
    for (size_t i = 0; i < names->count; i++) {
        struct jm_log_column column = read_name(names->items[i], layout->format);
        column.cell = i;
        layout->ends[i] = 0;
        if (column.meaning)
            add_column(layout, column);
        else if (names->items[i].length > 0)
            note_unread(layout, names->items[i], column.guess.doubt);
        has_reading |= column.meaning && column.meaning->role >= JM_LOG_VALUE;
    }
    if (!jm_log_layout_has(layout, JM_LOG_TIME)) {
        layout->labels[JM_LOG_TIME] = layout->labels[JM_LOG_DATE];
        layout->labels[JM_LOG_DATE] = JM_NONE;
    }
    return has_reading || (jm_log_layout_has(layout, JM_LOG_PID) && layout->known_count > 1);
}

/* Leaves one cell for each column: no lone '#', no "[W]" by itself, no empty ones at the end. */
static void split_heading(struct jm_cells *cells, const char *line, char separator)
{
    jm_cells_split(cells, line, separator);
    if (cells->count > 1 && jm_cell_is(cells->items[0], "#"))
        jm_cells_remove(cells, 0, 1);
    for (size_t i = 1; separator == ' ' && i < cells->count; i++)
        if (cells->items[i].text[0] == '[')
            jm_cells_join(cells, i - 1, 2);
    while (cells->count > 0 && cells->items[cells->count - 1].length == 0)
        cells->count--;
}

/* A row has numbers, and a command line that names the fields has an '='. */
static bool could_be_names(const struct jm_cells *cells)
{
    for (size_t i = 0; i < cells->count; i++)
        if (jm_log_number_of(cells->items[i]).kind < JM_LOG_NO_VALUE ||
            memchr(cells->items[i].text, '=', cells->items[i].length))
            return false;
    return cells->count > 0;
}

/* Prose has such words as "GPU" and "power" too, and a job's output may be mostly prose. */
static bool is_convincing(const struct jm_cells *cells, const char *line, char separator)
{
    size_t needed = cells->count > 1 && !strchr(line, '.') ? 2 : 1;
    if (separator == ' ' && line[strspn(line, " \t")] != '#')
        needed = cells->count * 3 / 4 + 1;
    if (cells->count == 1 && !strpbrk(line, "._["))
        return false;
    for (size_t i = 0; separator != ' ' && i < cells->count; i++)
        if (jm_log_format_signed_by(cells->items[i]) != JM_LOG_FORMAT_COUNT)
            return true;
    for (size_t i = 0; needed > 0 && needed <= cells->count - i; i++)
        needed -= read_name(cells->items[i], JM_LOG_QUERY).meaning != NULL;
    return needed == 0;
}

static bool try_separator(struct jm_log_layout *layout, const char *line, char separator,
                          struct jm_cells *cells)
{
    split_heading(cells, line, separator);
    if (!could_be_names(cells) || !is_convincing(cells, line, separator) ||
        !lay_out(layout, cells, separator))
        return false;
    for (size_t i = 0; separator == ' ' && i < cells->count; i++)
        layout->ends[i] = (size_t)(cells->items[i].text - line) + cells->items[i].length;
    return true;
}

bool jm_log_layout_of_header(struct jm_log_layout *layout, const char *line, struct jm_cells *cells)
{
    char best = 0;
    size_t most_known = 0;
    for (const char *separator = JM_LOG_SEPARATORS; *separator; separator++)
        if ((*separator == ',' || strchr(line, *separator)) &&
            try_separator(layout, line, *separator, cells) && layout->known_count > most_known) {
            best = *separator;
            most_known = layout->known_count;
        }
    return best && try_separator(layout, line, best, cells);
}

bool jm_log_layout_of_names(struct jm_log_layout *layout, const char *names, char separator,
                            struct jm_cells *cells)
{
    jm_cells_split(cells, names, ',');
    if (!lay_out(layout, cells, separator))
        return false;
    if (layout->format != JM_LOG_DCGMI || jm_log_layout_has(layout, JM_LOG_ENTITY))
        return true;
    /* dcgmi prints the entity unasked. */
    memmove(cells->items + 1, cells->items, cells->count++ * sizeof *cells->items);
    cells->items[0] = (struct jm_cell){"Entity", strlen("Entity")};
    return lay_out(layout, cells, separator);
}

static struct jm_cell without_brackets(struct jm_cell cell)
{
    while (cell.length > 0 && strchr("#[(", cell.text[0]))
        cell = (struct jm_cell){cell.text + 1, cell.length - 1};
    cell.length -= cell.length > 0 && strchr("])", cell.text[cell.length - 1]);
    return cell;
}

static bool has_units(const struct jm_cells *cells)
{
    size_t units = 0;
    size_t others = 0;
    for (size_t i = 0; i < cells->count; i++) {
        struct jm_cell cell = without_brackets(cells->items[i]);
        if (jm_cell_is(cell, "Idx") || jm_cell_is(cell, "ID"))
            return true;
        if (jm_log_unit_find(cell))
            units++;
        else
            others += cell.length > 0;
    }
    return units > 0 && units >= others;
}

bool jm_log_layout_take_units(struct jm_log_layout *layout, const char *line,
                              struct jm_cells *cells)
{
    split_heading(cells, line, layout->separator);
    if (!has_units(cells))
        return false;
    /* dcgmi prints units under some columns only, and clips them. */
    for (size_t i = 0; layout->format != JM_LOG_DCGMI && i < layout->number_count; i++) {
        struct jm_log_column *column = &layout->numbers[i];
        const struct jm_log_unit *unit =
            column->cell < cells->count
                ? jm_log_unit_find(without_brackets(cells->items[column->cell]))
                : NULL;
        if (unit && jm_log_unit_fits(unit, column->meaning))
            column->unit = unit;
    }
    return true;
}
