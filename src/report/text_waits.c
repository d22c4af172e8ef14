/* Where the GPUs waited, by line. */
#include <math.h>

#include "analysis/findings/wait_list.h"
#include "report/sections.h"

/* Shares of all the GPU time. */
static const double LEAST_IDLE_SHARE = 0.05, LEAST_ROW_SHARE = 0.02;
/* The step's own lines share each tick with the waits, so small upper bounds on them are noise. */
static const double LEAST_LOOSE_ROW_SHARE = 0.1;

enum {
    SHARE_WIDTH = 11,
    ROW_INDENT = SHARE_WIDTH + 16
};

/* All that came before the first work makes one row. */
struct startup {
    double seconds;
    double by_activity_s[JM_ACTIVITY_COUNT];
};

static struct startup sum_startup(const jm_wait_list *waits)
{
    struct startup startup = {0};
    for (size_t i = 0; i < waits->count; i++) {
        startup.seconds += waits->items[i].at_startup_s;
        startup.by_activity_s[waits->items[i].activity] += waits->items[i].at_startup_s;
    }
    return startup;
}

static double later_s(const struct jm_wait *wait)
{
    return wait->idle.max_s - wait->at_startup_s;
}

struct jm_phrase jm_wait_text(const struct jm_diagnosis *diagnosis, const struct jm_wait *wait)
{
    struct jm_phrase text = jm_phrase("%s", jm_code_text(&wait->place).text);
    if (wait->stalls > 1 && jm_bounds_meet(wait->idle))
        jm_phrase_add(&text, ", ", "%d times for %s", (int)wait->stalls,
                      jm_duration_text(wait->each_stall_s).text);
    if (wait->activity == JM_ACTIVITY_DATA && diagnosis->worker_place.file &&
        !jm_same_line(&diagnosis->worker_place, &wait->place))
        jm_phrase_add(&text, "; ", "its workers are at %s",
                      jm_code_text(&diagnosis->worker_place).text);
    return text;
}

struct jm_phrase jm_wait_share_text(const struct jm_diagnosis *diagnosis,
                                    const struct jm_wait *wait)
{
    double share = fmin(later_s(wait) / jm_gpu_time_total_s(&diagnosis->gpu_time), 1);
    struct jm_bounds later = {wait->idle.min_s - wait->at_startup_s, later_s(wait)};
    return jm_phrase("%s%s", jm_bounds_meet(later) ? "" : "up to ",
                     jm_percent_text(100 * share).text);
}

static bool deserves_row(const struct jm_diagnosis *diagnosis, const struct jm_wait *wait)
{
    bool is_loose = wait->activity == JM_ACTIVITY_OTHER && !jm_bounds_meet(wait->idle);
    return later_s(wait) >= (is_loose ? LEAST_LOOSE_ROW_SHARE : LEAST_ROW_SHARE) *
                                jm_gpu_time_total_s(&diagnosis->gpu_time);
}

const struct jm_wait *jm_next_long_wait(const struct jm_diagnosis *diagnosis,
                                        const struct jm_wait *after)
{
    const struct jm_wait *next = NULL;
    for (size_t i = 0; i < diagnosis->waits.count; i++) {
        const struct jm_wait *wait = &diagnosis->waits.items[i];
        bool comes_after = !after || later_s(wait) < later_s(after) ||
                           (later_s(wait) == later_s(after) && wait > after);
        if (comes_after && deserves_row(diagnosis, wait) &&
            (!next || later_s(wait) > later_s(next)))
            next = wait;
    }
    return next;
}

static void write_row(struct jm_page *page, const char *share, const char *what, const char *where)
{
    jm_page_label(page, JM_PLAIN, jm_phrase("%*s  %s", SHARE_WIDTH, share, what).text, ROW_INDENT);
    jm_page_write(page, JM_PLAIN, "%s", where);
    jm_page_end_line(page);
}

static void write_startup(struct jm_page *page, const struct startup *startup, double total_s)
{
    struct jm_phrase parts = {""};
    for (enum jm_activity activity = JM_ACTIVITY_COUNT; activity-- > 0;)
        if (startup->by_activity_s[activity] >= startup->seconds / 20)
            jm_phrase_add(&parts, ", ", "%s %s", jm_activity_names[activity].label,
                          jm_duration_text(startup->by_activity_s[activity]).text);
    write_row(page, jm_percent_text(100 * fmin(startup->seconds / total_s, 1)).text, "start-up",
              parts.text);
}

void jm_write_waits(struct jm_page *page, const struct jm_diagnosis *diagnosis, size_t most_rows)
{
    const struct jm_gpu_time *time = &diagnosis->gpu_time;
    double total_s = jm_gpu_time_total_s(time), idle_s = total_s - time->working_s;
    struct startup startup = sum_startup(&diagnosis->waits);
    bool has_startup = startup.seconds >= LEAST_ROW_SHARE * total_s;
    const struct jm_wait *wait = jm_next_long_wait(diagnosis, NULL);
    if (most_rows == 0 || !(idle_s > LEAST_IDLE_SHARE * total_s) || (!wait && !has_startup))
        return;

    jm_page_write(page, JM_STRONG, "Where the GPUs waited");
    jm_page_write(page, JM_PLAIN, " (%s of %s of GPU time)", jm_duration_text(idle_s).text,
                  jm_duration_text(total_s).text);
    jm_page_end_line(page);
    for (size_t row = 0; row < most_rows && (wait || has_startup); row++) {
        if (has_startup && (!wait || startup.seconds > later_s(wait))) {
            write_startup(page, &startup, total_s);
            has_startup = false;
            continue;
        }
        write_row(page, jm_wait_share_text(diagnosis, wait).text,
                  jm_activity_names[wait->activity].label, jm_wait_text(diagnosis, wait).text);
        wait = jm_next_long_wait(diagnosis, wait);
    }
}

void jm_write_last_seen(struct jm_page *page, const struct jm_diagnosis *diagnosis)
{
    if (!diagnosis->last_seen[0])
        return;
    jm_page_write(page, JM_PLAIN, "%s", diagnosis->last_seen);
    jm_page_end_line(page);
}
