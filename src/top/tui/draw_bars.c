#include "top/tui/draw_bars.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "top/tui/pen.h"
#include "top/view/headline.h"
#include "top/view/trace.h"

enum {
    ROOM_FOR_SUBJECT = 24
};

static struct jm_pen start_title(void)
{
    struct jm_pen pen = jm_pen_at(0);
    jm_pen_fill(&(struct jm_pen){0, 0, pen.end}, JM_INK_BAR, " ", pen.end);
    return pen;
}

static void draw_title(const struct jm_scene *scene, const struct jm_headline *headline)
{
    struct jm_pen pen = start_title();
    char words[160];
    const char *standing = *headline->standing || !scene->frame->live ? headline->standing : "LIVE";
    bool alarming = scene->total.host_stale && !*scene->frame->end;
    const char *clock = headline->clock;
    if (scene->frame->live ||
        pen.end - jm_glyphs_width(standing) - jm_glyphs_width(clock) < ROOM_FOR_SUBJECT * 2)
        clock += strchr(clock, ' ') ? strcspn(clock, " ") + 1 : 0;
    jm_text_format(words, sizeof words, " %s ", clock);
    jm_pen_write_at_end(&pen, JM_INK_BAR, words);
    jm_text_format(words, sizeof words, " %s ", standing);
    if (*standing)
        jm_pen_write_at_end(&pen, alarming ? JM_INK_ALARM : JM_INK_BAR, words);
    jm_pen_format(&pen, JM_INK_BAR, " %s%s", pen.end > ROOM_FOR_SUBJECT * 2 ? "jobmeter  " : "",
                  headline->subject);
}

static void draw_totals(const struct jm_headline *headline, int y)
{
    struct jm_pen pen = jm_pen_at(y);
    for (size_t i = 0; i < headline->total_count; i++) {
        const struct jm_headline_total *total = &headline->totals[i];
        pen.x += i ? 2 : 1;
        /* A name can be cut short, and a number cannot. */
        if (*total->label && pen.x + jm_glyphs_width(total->label) +
                                     jm_glyphs_width(total->value.text) + total->value.stale >
                                 pen.end)
            return;
        jm_pen_write(&pen, JM_INK_PLAIN, total->label);
        jm_pen_format(&pen, total->value.ink, "%s%s", total->value.text,
                      total->value.stale ? JM_STALE_MARK : "");
    }
}

static struct jm_quantity timer_text(int64_t ms, int64_t longest_ms)
{
    struct jm_quantity timer;
    long long seconds = ms / 1000;
    if (longest_ms < 3600 * 1000)
        jm_text_format(timer.text, sizeof timer.text, "%02lld:%02lld", seconds / 60, seconds % 60);
    else
        jm_text_format(timer.text, sizeof timer.text, "%02lld:%02lld:%02lld", seconds / 3600,
                       seconds / 60 % 60, seconds % 60);
    return timer;
}

static struct jm_quantity name_motion(const struct jm_scene *scene,
                                      const struct jm_playhead *playhead, double progress)
{
    struct jm_quantity motion = {"PAUSED"};
    if (!isnan(progress))
        JM_TEXT_SET(motion.text, "SEEKING");
    else if (!playhead->paused && playhead->at_end)
        JM_TEXT_SET(motion.text, jm_frame_awaits_more(scene->frame) ? "FOLLOWING" : "AT THE END");
    else if (!playhead->paused)
        jm_text_format(motion.text, sizeof motion.text, "PLAY %d×", jm_playhead_speed(playhead));
    return motion;
}

static double overview_between(const double *overview, int column, int columns)
{
    int first = column * JM_HISTORY_POINTS / columns;
    int end = JM_MAX((column + 1) * JM_HISTORY_POINTS / columns, first + 1);
    double sum = 0;
    int count = 0;
    for (int i = first; i < end; i++) {
        sum += isnan(overview[i]) ? 0 : overview[i];
        count += !isnan(overview[i]);
    }
    return count ? sum / count : NAN;
}

/* How busy the whole run is, so that one can see where to go. */
static void draw_timeline(const struct jm_scene *scene, const struct jm_playhead *playhead,
                          double progress, int y)
{
    struct jm_pen pen = jm_pen_at(y);
    char times[80];
    jm_text_format(times, sizeof times, " %s / %s ",
                   timer_text(playhead->position_ms, playhead->last_ms).text,
                   timer_text(playhead->last_ms, playhead->last_ms).text);
    struct jm_quantity motion = name_motion(scene, playhead, progress);
    jm_pen_format(&pen, JM_INK_STRONG, " %s", motion.text);
    jm_pen_fill(&pen, JM_INK_PLAIN, " ", (int)sizeof " AT THE END");
    jm_pen_write_at_end(&pen, JM_INK_PLAIN, times);
    int columns = pen.end - pen.x;
    int64_t length_ms = JM_MAX(playhead->last_ms - playhead->first_ms, 1);
    int64_t head = (playhead->position_ms - playhead->first_ms) * (columns - 1) / length_ms;
    for (int i = 0; i < columns; i++) {
        const char *glyph = jm_glyphs_spark(overview_between(scene->frame->overview, i, columns));
        if (i == head)
            jm_pen_write(&pen, JM_INK_STRONG, "┃");
        else
            jm_pen_write(&pen, i < head ? JM_INK_GOOD : JM_INK_QUIET, glyph);
    }
}

int jm_draw_top_bars(const struct jm_scene *scene, const struct jm_playhead *playhead,
                     double progress)
{
    struct jm_headline headline;
    int y = 1;
    jm_headline_of(scene, &headline);
    draw_title(scene, &headline);
    if (!scene->frame->live)
        draw_timeline(scene, playhead, progress, y++);
    draw_totals(&headline, y++);
    return y;
}

static void draw_hint(struct jm_pen *pen, const char *key, const char *hint)
{
    if (pen->x + jm_glyphs_width(key) + jm_glyphs_width(hint) + 2 > pen->end)
        return;
    jm_pen_format(pen, JM_INK_STRONG, " %s", key);
    jm_pen_format(pen, JM_INK_QUIET, " %s", hint);
    pen->x++;
}

void jm_draw_key_bar(const struct jm_scene *scene, const struct jm_playhead *playhead, int y)
{
    const struct jm_view *view = scene->view;
    struct jm_pen pen = jm_pen_at(y);
    if (view->typing || (*view->filter && view->page == JM_PAGE_MAIN))
        jm_pen_format(&pen, JM_INK_BAR, " Filter: %s%s ", view->filter, view->typing ? "_" : "");
    if (view->typing) {
        draw_hint(&pen, "Enter", "keep");
        draw_hint(&pen, "Esc", "clear");
        return;
    }
    if (view->page != JM_PAGE_MAIN)
        draw_hint(&pen, "Esc", "back");
    else if (*view->filter || scene->node || scene->gpu)
        draw_hint(&pen, "Esc", "show all");
    for (const struct jm_binding *binding = jm_bindings; binding->name; binding++)
        if (binding->hint && jm_binding_applies(binding, scene) &&
            (view->page == JM_PAGE_MAIN || binding->use == JM_KEY_ALWAYS))
            draw_hint(&pen, binding->name,
                      binding->keys[0] == ' ' && playhead->paused ? "play" : binding->hint);
}

void jm_draw_waiting(double progress)
{
    struct jm_pen pen = start_title();
    jm_pen_write(&pen, JM_INK_BAR, " jobmeter");
    pen = jm_pen_at(2);
    if (isnan(progress))
        jm_pen_write(&pen, JM_INK_PLAIN, " Waiting for the first readings; q quits.");
    else
        jm_pen_format(&pen, JM_INK_PLAIN, " Reading: %.0f%%; q quits.", progress * 100);
}
