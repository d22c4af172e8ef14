#include "input/logs/warnings.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/buffer.h"
#include "base/quantity.h"
#include "base/text.h"

#include <string.h>

JM_PRINTF(4)
static void warn(struct jm_sink *sink, int64_t time_ms, int64_t code, const char *format, ...)
{
    char message[sizeof((struct jm_event *)0)->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    jm_emit_event(sink, time_ms, JM_EVENT_WARNING, JM_NONE, code, message);
}

static const char *plural(int64_t count)
{
    return count == 1 ? "" : "s";
}

void jm_log_warn_of_plan(struct jm_sink *sink, const struct jm_log_plan *plan)
{
    if (plan->interval_assumed)
        warn(sink, 0, JM_NONE,
             "the log has no clock, so 1 s between samples is assumed; durations and energy "
             "rest on that. Give the real interval with --interval");
    if (plan->grouping_guessed)
        warn(sink, 0, JM_NONE,
             "no column names the GPU, so the rows are taken to be of %d GPU%s; add index to "
             "the query to be sure",
             plan->grouping.gpus, plural(plan->grouping.gpus));
    if (plan->date_ambiguous)
        warn(sink, 0, JM_NONE,
             "the dates are ambiguous: they could be day/month or month/day, so only the time "
             "of day is used. Save them as YYYY-MM-DD to keep the date");
    if (plan->pace.has_clock && plan->start.resolution_ms == 60000 &&
        plan->pace.interval_ms < 60000)
        warn(sink, 0, JM_NONE,
             "the times have no seconds, so the samples of each minute are spread evenly");
}

static void warn_of_unread_names(struct jm_sink *sink, const struct jm_log_layout *layout,
                                 const struct jm_cells *names)
{
    bool is_read[JM_COUNT_OF(names->items)] = {0};
    for (size_t i = 0; i < JM_LOG_LABELS_END; i++)
        if (layout->labels[i] != JM_NONE)
            is_read[layout->labels[i]] = true;
    for (size_t i = 0; i < layout->number_count; i++)
        is_read[layout->numbers[i].cell] = true;
    struct jm_buffer list = {0};
    for (size_t i = 0; i < names->count; i++)
        if (!is_read[i] && names->items[i].length) {
            jm_buffer_add_text(&list, list.length ? ", " : "");
            jm_buffer_add(&list, names->items[i].text, names->items[i].length);
        }
    if (list.length)
        warn(sink, 0, JM_NONE, "of --columns, jobmeter does not read %s", list.bytes);
    jm_buffer_free(&list);
}

void jm_log_warn_of_columns(struct jm_sink *sink, const struct jm_log_dialect *dialect,
                            const struct jm_log_translator *translator)
{
    const struct jm_log_layout *layout = &dialect->layout;
    char more[32] = "";
    if (layout->more_unread)
        jm_text_format(more, sizeof more, " and %zu more", layout->more_unread);
    if (*layout->unread && dialect->follows_headers)
        warn(sink, 0, JM_NONE, "columns left out: %s%s%s", layout->unread, more,
             layout->format == JM_LOG_CUSTOM ? ". To read one, name it: --columns NAME=power.draw"
                                             : "");
    if (*layout->doubts && dialect->follows_headers)
        warn(sink, 0, JM_NONE, "left out as ambiguous: %s. Say which with --columns NAME=MEANING",
             layout->doubts);
    if (dialect->shares_are_ratios)
        warn(sink, 0, JM_NONE,
             "the activities have no unit and stay within 1, so they are read as ratios; a name "
             "that ends in _pct says otherwise");
    unsigned number = 0;
    for (const char *entry = translator->renames; entry; entry = strchr(entry + 1, ','), number++)
        if (!(translator->renames_used >> number % 64 & 1))
            warn(sink, 0, JM_NONE, "--columns: the header has no '%.*s'",
                 (int)strcspn(entry + (number > 0), "=,"), entry + (number > 0));
}

void jm_log_warn_of_options(struct jm_sink *sink, const struct jm_input_options *options,
                            const struct jm_log_dialect *dialect, const struct jm_log_plan *plan,
                            struct jm_cells *cells)
{
    if (plan->pace.has_clock && jm_timestamp_is_plain(&plan->start) && !dialect->layout.time_unit)
        warn(sink, 0, JM_NONE,
             "the times are plain numbers, and are taken as seconds; a header such as 'time [ms]' "
             "gives another unit");
    if (options->interval_ms && options->interval_ms != plan->pace.interval_ms)
        warn(sink, 0, JM_NONE, "--interval is not used, as the log has a clock");
    if (options->columns && dialect->follows_headers) {
        warn(sink, 0, JM_NONE, "--columns is not used, as the log has a header");
    } else if (options->columns) {
        struct jm_log_layout layout;
        if (jm_log_layout_of_names(&layout, options->columns, ',', cells))
            warn_of_unread_names(sink, &layout, cells);
    }
}

static void warn_of_losses(const struct jm_log_parser *parser, struct jm_sink *sink,
                           int64_t time_ms)
{
    static const char *const flaws[JM_LOG_FLAW_COUNT] = {
        [JM_LOG_UNREADABLE] = "unreadable value",
        [JM_LOG_OUT_OF_RANGE] = "out-of-range value",
        [JM_LOG_AMBIGUOUS] = "ambiguous value",
    };
    const struct jm_log_tally *tally = &parser->skipped;
    if (tally->count)
        warn(sink, time_ms, tally->count,
             "skipped %" PRId64 " line%s of other text, the first at line %" PRId64 ": '%s'",
             tally->count, plural(tally->count), tally->line, tally->text);
    for (enum jm_log_flaw flaw = 0; flaw < JM_LOG_FLAW_COUNT; flaw++) {
        tally = &parser->flaws[flaw];
        if (tally->count)
            warn(sink, time_ms, tally->count,
                 "left out %" PRId64 " %s%s, the first at line %" PRId64 ": '%s'%s", tally->count,
                 flaws[flaw], plural(tally->count), tally->line, tally->text,
                 flaw == JM_LOG_AMBIGUOUS ? ", whose mark may be for decimals or thousands" : "");
    }
}

static void warn_of_nodes(const struct jm_log_ticks *ticks)
{
    const struct jm_log_clock *clock = &ticks->clock;
    /* dmon cannot sample twice in a second. */
    bool too_fast = ticks->format == JM_LOG_DMON && clock->stamp.resolution_ms == 1000 &&
                    clock->repeats >= 2 && clock->repeats * 4 > clock->rounds;
    if (ticks->gpu_table.index_is_shared)
        warn(ticks->sink, clock->time_ms, JM_NONE,
             "several nodes are mixed in this file: one index stands for more than one GPU. "
             "They are kept apart, but shown as one node's. Log each node to its own file");
    else if (ticks->writers.several || too_fast || clock->steps_back > 2)
        warn(ticks->sink, clock->time_ms, JM_NONE,
             "two or more nodes seem to be mixed in this file. Each index then "
             "blends several GPUs, and durations and energy cannot be trusted. Log each node "
             "to its own file");
}

static void warn_of_time(const struct jm_log_ticks *ticks)
{
    const struct jm_log_clock *clock = &ticks->clock;
    if (clock->jumps)
        warn(ticks->sink, clock->time_ms, clock->jumps,
             "the clock jumps back %" PRId64 " time%s; each jump counts as one interval",
             clock->jumps, plural(clock->jumps));
    if (ticks->gaps)
        warn(ticks->sink, clock->time_ms, ticks->gaps,
             "nothing was logged for %s, in %" PRId64
             " gap%s; means, energy and CPU time leave that time out",
             jm_duration_text((double)ticks->gaps_ms / 1000).text, ticks->gaps,
             plural(ticks->gaps));
}

void jm_log_warn_at_end(const struct jm_log_parser *parser, const struct jm_log_ticks *ticks)
{
    warn_of_nodes(ticks);
    warn_of_time(ticks);
    warn_of_losses(parser, ticks->sink, ticks->clock.time_ms);
    if (ticks->boards_inferred)
        warn(ticks->sink, ticks->clock.time_ms, JM_NONE,
             "the log does not say which board a MIG instance is on, so instances that show "
             "the same power are taken to share one, and its index may not be the real one");
}
