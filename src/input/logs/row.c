#include "input/logs/row.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"

const char *const jm_log_entity_names[JM_LOG_NO_GPU] = {"GPU", "GPU-I", "GPU-CI"};

static bool reject(struct jm_log_row *row, struct jm_cell cell, const char *why)
{
    char text[48];
    JM_CELL_SET(text, cell);
    jm_text_format(row->fault, sizeof row->fault, "'%s' %s", text, why);
    return false;
}

static bool has_digit(struct jm_cell cell)
{
    for (size_t i = 0; i < cell.length; i++)
        if (cell.text[i] >= '0' && cell.text[i] <= '9')
            return true;
    return false;
}

/* Between spaces, "GPU 0" and "NVIDIA A100" are two words for one column. */
static void join_words(const struct jm_log_layout *layout, struct jm_cells *cells)
{
    size_t entity = (size_t)layout->labels[JM_LOG_ENTITY];
    if (jm_log_layout_has(layout, JM_LOG_ENTITY) && entity + 1 < cells->count &&
        layout->format == JM_LOG_DCGMI && !has_digit(cells->items[entity]))
        jm_cells_join(cells, entity, 2);
    if (jm_log_layout_has(layout, JM_LOG_NAME) && layout->separator == ' ' &&
        cells->count > layout->cell_count && cells->count <= JM_MAX_COLUMNS)
        jm_cells_join(cells, (size_t)layout->labels[JM_LOG_NAME],
                      cells->count - layout->cell_count + 1);
}

/* Cells that fill their columns run together, but still end where their names do. */
static void cut_under_names(const struct jm_log_layout *layout, const char *line,
                            struct jm_cells *cells)
{
    const struct jm_cell *last = &cells->items[cells->count - 1];
    if (last->text + last->length != line + layout->ends[layout->cell_count - 1])
        return;
    cells->count = layout->cell_count;
    for (size_t i = 0; i < layout->cell_count; i++) {
        cells->items[i] =
            jm_cell_trimmed(line + (i ? layout->ends[i - 1] : 0), line + layout->ends[i]);
        if (cells->items[i].length == 0 ||
            memchr(cells->items[i].text, ' ', cells->items[i].length))
            cells->count = JM_MIN(cells->count, i);
    }
}

bool jm_log_row_split(struct jm_log_row *row, const struct jm_log_layout *layout, const char *line,
                      struct jm_cells *cells)
{
    jm_cells_split(cells, line, layout->separator);
    join_words(layout, cells);
    while (cells->count > layout->cell_count && cells->items[cells->count - 1].length == 0)
        cells->count--;
    if (cells->count == layout->cell_count + 1 && cells->items[0].length == 0)
        jm_cells_remove(cells, 0, 1);
    size_t found = cells->count;
    if (found > 0 && found < layout->cell_count && layout->separator == ' ')
        cut_under_names(layout, line, cells);
    if (cells->count == layout->cell_count)
        return true;
    jm_text_format(row->fault, sizeof row->fault, "it has %zu cell%s for %zu column%s", found,
                   found == 1 ? "" : "s", layout->cell_count, layout->cell_count == 1 ? "" : "s");
    return false;
}

static size_t list_length(struct jm_cell list)
{
    size_t count = 1;
    for (size_t i = 0; i < list.length; i++)
        count += list.text[i] == ';';
    return count;
}

static struct jm_cell list_item(struct jm_cell list, size_t item)
{
    const char *start = list.text;
    const char *end = list.text + list.length;
    const char *next;
    for (; (next = memchr(start, ';', (size_t)(end - start))) && item > 0; item--)
        start = next + 1;
    return jm_cell_trimmed(start, next ? next : end);
}

static bool read_time(struct jm_log_row *row, const struct jm_log_unit *unit)
{
    struct jm_cell date = row->labels[JM_LOG_DATE];
    struct jm_cell time = row->labels[JM_LOG_TIME];
    char text[96];
    if (date.length + time.length + 2 > sizeof text)
        return reject(row, time, "is not a time");
    size_t used = date.length ? date.length + 1 : 0;
    memcpy(text, date.text, date.length);
    text[date.length] = ' ';
    memcpy(text + used, time.text, time.length);
    text[used + time.length] = '\0';
    struct jm_timestamp *stamp = &row->place.stamp;
    row->place.own_stamp = jm_timestamp_parse(text, stamp);
    if (unit && unit->factor < 1 && jm_timestamp_is_plain(stamp)) {
        stamp->ms = stamp->swapped_ms = llround((double)stamp->ms * unit->factor);
        stamp->resolution_ms = 1;
    }
    return row->place.own_stamp || reject(row, (struct jm_cell){text, strlen(text)},
                                          "is not a time to the minute or better");
}

static bool read_entity(struct jm_log_row *row, struct jm_cell cell)
{
    size_t letters = 0;
    while (letters < cell.length && !strchr("0123456789 ,;\t", cell.text[letters]))
        letters++;
    struct jm_cell kind = {cell.text, letters};
    bool is_board = letters == 0 || jm_cell_is(kind, "card"); /* rocm-smi's word */
    for (row->entity = JM_LOG_BOARD; !is_board && row->entity < JM_LOG_NO_GPU; row->entity++)
        if (jm_cell_is(kind, jm_log_entity_names[row->entity]))
            break;
    letters += letters > 0 && letters < cell.length && strchr(",;", cell.text[letters]);
    struct jm_log_number number =
        jm_log_number_of(jm_cell_trimmed(cell.text + letters, cell.text + cell.length));
    bool is_plain_number = number.kind < JM_LOG_NO_VALUE && !number.unit;
    bool is_index =
        number.value >= 0 && number.value <= UINT16_MAX && number.value == floor(number.value);
    if (row->entity == JM_LOG_NO_GPU || !is_plain_number || !is_index)
        return reject(row, cell, "does not name a GPU");
    row->place.number = (int)number.value;
    return true;
}

static bool read_labels(struct jm_log_row *row, const struct jm_log_layout *layout,
                        const struct jm_cells *cells, size_t item)
{
    for (enum jm_log_role label = 0; label < JM_LOG_LABELS_END; label++) {
        row->labels[label] = (struct jm_cell){"", 0};
        if (jm_log_layout_has(layout, label) &&
            (label <= JM_LOG_ENTITY ||
             jm_log_number_of(cells->items[layout->labels[label]]).kind != JM_LOG_NO_VALUE))
            row->labels[label] = cells->items[layout->labels[label]];
    }
    struct jm_cell list = row->labels[JM_LOG_GPU_LIST];
    row->list_length = list_length(list);
    if (row->list_length > JM_MAX_GPUS)
        return reject(row, list, "lists more GPUs than the limit");
    if (list.length)
        return read_entity(row, list_item(list, item));
    if (jm_log_layout_has(layout, JM_LOG_ENTITY))
        return read_entity(row, row->labels[JM_LOG_ENTITY]);
    row->entity = layout->format == JM_LOG_RESOURCE_MONITOR ? JM_LOG_NO_GPU : JM_LOG_BOARD;
    return true;
}

static void note_flaw(struct jm_log_row *row, enum jm_log_flaw flaw, struct jm_cell cell)
{
    if (row->flaws[flaw]++ == 0)
        row->flawed[flaw] = cell;
}

/* `number` is in the catalogue's unit. */
static bool is_in_range(const struct jm_log_meaning *meaning, double number)
{
    enum {
        MOST_CORES = 8192
    };
    if (meaning->role == JM_LOG_VALUE || meaning->role == JM_LOG_GPU_MEMORY)
        return number >= 0 && jm_present(jm_value_of(meaning->metric, number));
    double most = meaning->metric == JM_JOB_CPU_TIME ? 100 * MOST_CORES
                  : meaning->role == JM_LOG_XID      ? UINT16_MAX
                                                     : 100;
    return number >= 0 && number <= most;
}

/* Is 1,234 a thousand or one? NAN when nothing tells. */
static double settle(const struct jm_log_number *number, const struct jm_log_meaning *meaning,
                     const struct jm_log_layout *layout, const struct jm_log_notation *notation)
{
    double thousands = round(number->value * 1000);
    if (!is_in_range(meaning, fabs(thousands) * number->unit->factor))
        return number->value;
    if (notation->decimal_mark)
        return number->mark == notation->decimal_mark ? number->value : thousands;
    if (number->mark == '.' && layout->separator != ';')
        return number->value;
    bool prints_no_decimals = layout->format == JM_LOG_DMON || layout->format == JM_LOG_GPU_COLLECT;
    return number->unit->whole || prints_no_decimals ? thousands : NAN;
}

static void give(struct jm_log_row *row, enum jm_metric metric, struct jm_value value)
{
    if (!jm_present(row->values[metric]))
        row->given[row->given_count++] = metric;
    row->values[metric] = value;
}

/* The first column that gives a metric is the best. False when the number is out of range. */
static bool store_reading(struct jm_log_row *row, enum jm_metric metric, double number)
{
    struct jm_value value = jm_value_of(metric, number);
    if (number < 0 || !jm_present(value))
        return false;
    if (!jm_present(row->values[metric]))
        give(row, metric, value);
    return true;
}

/* False when the number is out of range. */
static bool store(struct jm_log_row *row, const struct jm_log_meaning *meaning, double number)
{
    enum jm_metric metric = meaning->metric;
    if (meaning->role == JM_LOG_VALUE)
        return store_reading(row, metric, number);
    if (!is_in_range(meaning, number))
        return false;
    switch (meaning->role) {
    case JM_LOG_GPU_MEMORY:
        row->memory_bytes = (struct jm_value){llround(number), JM_OK};
        break;
    case JM_LOG_XID:
        row->xid = (struct jm_value){llround(number), JM_OK};
        break;
    case JM_LOG_NODE_MEMORY_SHARE:
        give(row, metric, (struct jm_value){llround(number * 10), JM_OK});
        break;
    case JM_LOG_TIME_SHARE:
        row->share_of = metric;
        row->share = number / 100;
        break;
    case JM_LOG_CLOCK_REASON:
        give(row, metric,
             (struct jm_value){row->values[metric].raw | (number > 0 ? meaning->bit : 0), JM_OK});
        break;
    default:
        break;
    }
    return true;
}

static struct jm_log_number number_in(struct jm_cell cell, const struct jm_log_column *column)
{
    struct jm_log_number number = jm_log_number_of(cell);
    if (column->meaning->role == JM_LOG_CLOCK_REASON &&
        (jm_cell_is(cell, "Active") || jm_cell_is(cell, "Not Active")))
        number = (struct jm_log_number){JM_LOG_NUMBER, jm_cell_is(cell, "Active"), 0, NULL};
    if (!number.unit)
        number.unit = column->unit;
    return number;
}

/* A spreadsheet saves a long number as 1.23457E+11, and the digits that it drops are the rise. */
static bool is_rounded_total(struct jm_cell cell, const struct jm_log_meaning *meaning)
{
    return meaning->role == JM_LOG_VALUE && jm_metrics[meaning->metric].kind == JM_COUNTER &&
           cell.length > 1 && memchr(cell.text + 1, '+', cell.length - 1);
}

/* False when the cell's unit shows that the columns are not what the layout says. */
static bool read_number(struct jm_log_row *row, const struct jm_log_column *column,
                        struct jm_cell cell, const struct jm_log_layout *layout,
                        struct jm_log_notation *notation)
{
    struct jm_log_number number = number_in(cell, column);
    if (number.kind < JM_LOG_NO_VALUE && is_rounded_total(cell, column->meaning))
        number.kind = JM_LOG_NOT_A_NUMBER;
    if (number.kind == JM_LOG_NO_VALUE)
        row->lost |= jm_cell_is(cell, "[GPU is lost]");
    if (number.kind == JM_LOG_NOT_A_NUMBER)
        note_flaw(row, JM_LOG_UNREADABLE, cell);
    if (number.kind >= JM_LOG_NO_VALUE)
        return true;
    row->numbers++;
    if (number.unit != column->unit && strcmp(number.unit->measures, column->unit->measures) != 0) {
        char why[96];
        jm_text_format(why, sizeof why, "has the wrong unit for %s", column->meaning->name);
        return reject(row, cell, why);
    }
    if (number.kind == JM_LOG_NUMBER_OR_THOUSANDS)
        number.value = settle(&number, column->meaning, layout, notation);
    else if (number.mark)
        notation->decimal_mark = number.mark;
    if (!store(row, column->meaning, number.value * number.unit->factor))
        note_flaw(row, isnan(number.value) ? JM_LOG_AMBIGUOUS : JM_LOG_OUT_OF_RANGE, cell);
    return true;
}

/* The log gives the share that is not available, to a tenth of a percent: too coarse near 100. */
static void work_out_node_memory(struct jm_value *values)
{
    struct jm_value permille = values[JM_NODE_MEM_TOTAL];
    struct jm_value available = values[JM_NODE_MEM_AVAILABLE];
    values[JM_NODE_MEM_TOTAL] = (struct jm_value){0};
    if (jm_present(permille) && permille.raw <= 990 && jm_present(available))
        values[JM_NODE_MEM_TOTAL] =
            jm_value_raw(JM_NODE_MEM_TOTAL, available.raw * 1000 / (1000 - permille.raw));
}

static bool read_numbers(struct jm_log_row *row, const struct jm_log_layout *layout,
                         const struct jm_cells *cells, size_t item,
                         struct jm_log_notation *notation)
{
    bool has_lists = jm_log_layout_has(layout, JM_LOG_GPU_LIST);
    for (size_t i = 0; i < layout->number_count; i++) {
        const struct jm_log_column *column = &layout->numbers[i];
        struct jm_cell cell = cells->items[column->cell];
        bool is_list = has_lists && column->meaning->metric < JM_GPU_METRICS_END;
        if (is_list && list_length(cell) != row->list_length) {
            if (item == 0 && jm_log_number_of(cell).kind != JM_LOG_NO_VALUE)
                note_flaw(row, JM_LOG_UNREADABLE, cell);
        } else if ((is_list || item == 0) &&
                   !read_number(row, column, is_list ? list_item(cell, item) : cell, layout,
                                notation)) {
            return false;
        }
    }
    work_out_node_memory(row->values);
    /* A time in its column is proof enough that this is a row. */
    if (row->flaws[JM_LOG_UNREADABLE] > row->numbers && !row->place.own_stamp)
        return reject(row, row->flawed[JM_LOG_UNREADABLE], "is not a number");
    return true;
}

bool jm_log_row_read(struct jm_log_row *row, const struct jm_log_layout *layout,
                     const struct jm_cells *cells, size_t item, struct jm_log_notation *notation)
{
    row->place = (struct jm_log_place){.number = JM_NONE};
    row->memory_bytes = row->xid = (struct jm_value){0};
    row->share_of = JM_METRIC_COUNT;
    row->numbers = 0;
    row->lost = false;
    while (row->given_count > 0)
        row->values[row->given[--row->given_count]] = (struct jm_value){0};
    memset(row->flaws, 0, sizeof row->flaws);
    if (!read_labels(row, layout, cells, item))
        return false;
    if (jm_log_layout_has(layout, JM_LOG_TIME) && !notation->ignores_times &&
        !read_time(row, layout->time_unit))
        return false;
    row->place.starts_sample = item == 0 && layout->format == JM_LOG_RESOURCE_MONITOR;
    return read_numbers(row, layout, cells, item, notation);
}
