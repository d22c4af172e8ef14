#include "top/tui/screen.h"

#include <curses.h>
#include <limits.h>

#include "base/text.h"
#include "top/tui/draw_bars.h"
#include "top/tui/draw_charts.h"
#include "top/tui/draw_grid.h"
#include "top/tui/draw_pages.h"
#include "top/tui/layout.h"
#include "top/tui/pen.h"

enum {
    STEADY_PROCESS_ROWS = 4 /* kept free, so that the charts do not jump as processes come and go */
};

static struct jm_layout lines_wanted(const struct jm_scene *scene)
{
    const struct jm_frame *frame = scene->frame;
    struct jm_layout wanted = {0};
    if (jm_grid_is_wanted(scene, JM_GRID_NODES))
        wanted.lines[JM_SECTION_NODES] =
            JM_MIN(1 + (int)scene->nodes.count, scene->node ? JM_MAX(LINES / 6, 3) : INT_MAX);
    if (jm_grid_is_wanted(scene, JM_GRID_GPUS))
        wanted.lines[JM_SECTION_GPUS] = 1 + (int)scene->gpus.count;
    if (jm_grid_is_wanted(scene, JM_GRID_PROCESSES)) {
        int rows = JM_MAX((int)frame->processes.count, STEADY_PROCESS_ROWS);
        if (scene->gpu || scene->node)
            rows = JM_MAX((int)scene->processes.count, 1);
        wanted.lines[JM_SECTION_PROCESSES] = 1 + rows;
    }
    wanted.lines[JM_SECTION_CHARTS] = jm_charts_lines(scene);
    wanted.lines[JM_SECTION_FOOT] = (int)frame->alerts.count;
    for (enum jm_section section = 0; section < JM_SECTION_GAPS; section++)
        wanted.lines[JM_SECTION_GAPS] += wanted.lines[section] > 0;
    /* A few GPUs of many nodes would say less than the nodes' own rows do. */
    if (!scene->node && !scene->gpu && scene->nodes.count > 1 && (int)scene->gpus.count > LINES / 3)
        wanted.lines[JM_SECTION_GPUS] = 0;
    return wanted;
}

/* Where they do not all fit, the rows shown are those up to the chosen one. */
static void draw_choices(const struct jm_scene *scene, enum jm_grid_kind kind, int y, int lines)
{
    struct jm_grid grid = jm_grid_of(scene, kind);
    size_t all = grid.rows->count;
    size_t shown = all < (size_t)lines ? all : (size_t)JM_MAX(lines - 2, 1);
    size_t chosen = JM_MIN(kind == JM_GRID_NODES ? scene->view->node : scene->view->gpu, all);
    jm_draw_grid(&grid, y, chosen > shown ? chosen - shown : 0, shown, "");
    struct jm_pen pen = jm_pen_at(y + lines - 1);
    if (shown < all && lines > 2)
        jm_pen_format(&pen, JM_INK_QUIET, " %zu more; %c steps through them", all - shown,
                      kind == JM_GRID_NODES ? 'n' : 'g');
}

static void draw_processes(const struct jm_scene *scene, struct jm_view *view, int y, int lines)
{
    struct jm_grid grid = jm_grid_of(scene, JM_GRID_PROCESSES);
    int all = (int)grid.rows->count;
    int shown = view->visible_rows = JM_MIN(all, lines - 1);
    view->scroll = JM_MIN(view->scroll, all - shown);
    char range[48];
    jm_text_format(range, sizeof range, " %d-%d/%d", view->scroll + 1, view->scroll + shown, all);
    jm_draw_grid(&grid, y, (size_t)view->scroll, (size_t)shown, shown < all ? range : "");
    struct jm_pen pen = jm_pen_at(y + 1);
    if (all == 0)
        jm_pen_write(&pen, JM_INK_QUIET, *view->filter ? " No process matches." : " None.");
}

static void draw_main_page(const struct jm_scene *scene, struct jm_view *view, int y, int bottom)
{
    struct jm_layout wanted = lines_wanted(scene);
    struct jm_layout layout = jm_layout_share(&wanted, bottom - y);
    for (enum jm_section section = 0; section < JM_SECTION_GAPS; section++) {
        int lines = layout.lines[section];
        if (lines == 0)
            continue;
        y += layout.lines[JM_SECTION_GAPS] > 0;
        if (section == JM_SECTION_CHARTS)
            jm_draw_charts(scene, y, lines);
        else if (section == JM_SECTION_PROCESSES)
            draw_processes(scene, view, y, lines);
        else if (section == JM_SECTION_FOOT)
            jm_draw_foot(scene->frame, bottom - lines, lines);
        else
            draw_choices(scene, section == JM_SECTION_NODES ? JM_GRID_NODES : JM_GRID_GPUS, y,
                         lines);
        y += lines;
    }
}

static void draw_other_page(const struct jm_scene *scene, struct jm_view *view, int top, int bottom)
{
    int length = jm_draw_page(scene, 0, 0);
    view->visible_rows = bottom - top - (length > bottom - top);
    view->page_scroll = JM_MAX(JM_MIN(view->page_scroll, length - view->visible_rows), 0);
    jm_draw_page(scene, top, top + view->visible_rows);
    struct jm_pen pen = jm_pen_at(bottom - 1);
    if (view->page_scroll + view->visible_rows < length)
        jm_pen_write(&pen, JM_INK_QUIET, " Down or PgDn for more");
}

void jm_screen_draw(const struct jm_scene *scene, struct jm_controls *controls, double progress)
{
    erase();
    if (scene) {
        int y = jm_draw_top_bars(scene, &controls->playhead, progress);
        if (controls->view.page == JM_PAGE_MAIN)
            draw_main_page(scene, &controls->view, y, LINES - 1);
        else
            draw_other_page(scene, &controls->view, y + 1, LINES - 1);
        if (y < LINES)
            jm_draw_key_bar(scene, &controls->playhead, LINES - 1);
    } else {
        jm_draw_waiting(progress);
    }
    refresh();
}
