#include "top/tui/keys.h"

#include <curses.h>
#include <limits.h>
#include <string.h>

#include "top/model/graph.h"

enum {
    ESCAPE = 0x1b,
    DELETE = 0x7f,
    CONTROL_L = 'L' - '@',
    CONTROL_U = 'U' - '@',
    SHORT_SEEK_MS = 10 * 1000,
    LONG_SEEK_MS = 5 * 60 * 1000
};

/* Of a pair of keys, the first goes back and the second on. */
static int direction(const struct jm_key_press *press)
{
    return press->nth % 2 ? 1 : -1;
}

static void quit(const struct jm_key_press *press)
{
    press->controls->quit = true;
}

static void turn_page(const struct jm_key_press *press)
{
    struct jm_view_settings *settings = &press->controls->settings;
    enum jm_view_page page = press->key == 'f' ? JM_PAGE_ALERTS : JM_PAGE_HELP;
    settings->page = settings->page == page ? JM_PAGE_MAIN : page;
    settings->page_scroll = 0;
}

static void go_back(const struct jm_key_press *press)
{
    struct jm_view_settings *settings = &press->controls->settings;
    if (settings->page == JM_PAGE_MAIN) {
        settings->node = settings->gpu = 0;
        settings->filter[0] = '\0';
    }
    settings->page = JM_PAGE_MAIN;
}

static void scroll_rows(const struct jm_key_press *press)
{
    struct jm_view_settings *settings = &press->controls->settings;
    int *first = settings->page == JM_PAGE_MAIN ? &settings->scroll : &settings->page_scroll;
    bool by_page = press->key == KEY_PPAGE || press->key == KEY_NPAGE;
    *first += direction(press) * (by_page ? JM_MAX(settings->visible_rows, 1) : 1);
    *first = JM_MAX(*first, 0);
}

static void sort(const struct jm_key_press *press)
{
    struct jm_view_settings *settings = &press->controls->settings;
    settings->sort = (press->view->sort + 1) % JM_SORT_COUNT;
    settings->reversed = false;
    settings->scroll = 0;
}

static void reverse(const struct jm_key_press *press)
{
    press->controls->settings.reversed ^= true;
    press->controls->settings.scroll = 0;
}

static void start_typing(const struct jm_key_press *press)
{
    press->controls->settings.typing = true;
    press->controls->settings.page = JM_PAGE_MAIN;
}

static size_t step_choice(const struct jm_key_press *press, size_t chosen, size_t count)
{
    return (JM_MIN(chosen, count) + (direction(press) > 0 ? 1 : count)) % (count + 1);
}

static void choose_gpu(const struct jm_key_press *press)
{
    struct jm_view_settings *settings = &press->controls->settings;
    settings->gpu = step_choice(press, settings->gpu, press->view->gpus.count);
}

static void choose_node(const struct jm_key_press *press)
{
    struct jm_view_settings *settings = &press->controls->settings;
    settings->node = step_choice(press, settings->node, press->view->nodes.count);
    settings->gpu = 0;
}

static void next_history(const struct jm_key_press *press)
{
    press->controls->settings.history = (press->view->history + 1) % JM_GRAPH_COUNT;
}

static void zoom(const struct jm_key_press *press)
{
    press->controls->settings.whole_run ^= true;
}

static void redraw(const struct jm_key_press *press)
{
    (void)press;
    clearok(curscr, TRUE);
}

static void pause_or_play(const struct jm_key_press *press)
{
    press->controls->playhead.paused ^= true;
}

static void seek(const struct jm_key_press *press)
{
    struct jm_playhead *playhead = &press->controls->playhead;
    int64_t step_ms = press->nth < 2 ? SHORT_SEEK_MS : LONG_SEEK_MS;
    jm_playhead_seek(playhead, playhead->position_ms + direction(press) * step_ms);
}

static void jump_to_tenth(const struct jm_key_press *press)
{
    struct jm_playhead *playhead = &press->controls->playhead;
    int64_t length_ms = playhead->last_ms - playhead->first_ms;
    jm_playhead_seek(playhead, playhead->first_ms + length_ms * (int64_t)press->nth / 10);
}

static void jump_to_either_end(const struct jm_key_press *press)
{
    jm_playhead_seek(&press->controls->playhead, direction(press) * JM_MAX_TIME_MS);
}

static void change_speed(const struct jm_key_press *press)
{
    jm_playhead_change_speed(&press->controls->playhead, direction(press) > 0);
}

const struct jm_binding jm_bindings[] = {
    {{'q', 'Q', KEY_F(10)}, quit, JM_KEY_ALWAYS, "q", "quit", "quit"},
    {{'?', 'h', KEY_F(1)}, turn_page, JM_KEY_ALWAYS, "?", "this help", "help"},
    {{' ', 'p'}, pause_or_play, JM_KEY_IN_REPLAY, "Space", "pause, or play on", "pause"},
    {{KEY_LEFT, KEY_RIGHT, '<', '>'},
     seek,
     JM_KEY_IN_REPLAY,
     "←→",
     "seek: the arrow keys by 10 seconds, < and > by 5 minutes",
     "seek"},
    {{'0', '1', '2', '3', '4', '5', '6', '7', '8', '9'},
     jump_to_tenth,
     JM_KEY_IN_REPLAY,
     "0 to 9",
     "go to that tenth of the run",
     NULL},
    {{KEY_HOME, KEY_END, '^', '$'},
     jump_to_either_end,
     JM_KEY_IN_REPLAY,
     "Home End",
     "go to the start, or to the end and follow what is added",
     NULL},

    {{'N', 'n'},
     choose_node,
     JM_KEY_WITH_NODES,
     "n",
     "look at the next node alone; N goes back",
     "node"},
    {{'s'}, sort, JM_KEY_WITH_PROCESSES, "s", "sort the processes by the next column", "sort"},
    {{'r'}, reverse, JM_KEY_WITH_PROCESSES, "r", "reverse their order", NULL},
    {{'/'},
     start_typing,
     JM_KEY_WITH_PROCESSES,
     "/",
     "filter them by pid, user, verdict or command",
     "filter"},
    {{'f'}, turn_page, JM_KEY_ALWAYS, "f", "findings and errors in full, with advice", "findings"},
    {{'G', 'g', KEY_BTAB, '\t'},
     choose_gpu,
     JM_KEY_WITH_GPUS,
     "g",
     "charts and processes of the next GPU alone; G goes back",
     "GPU"},
    {{'-', '+', '_', '='}, change_speed, JM_KEY_IN_REPLAY, "-+", "play slower, or faster", "speed"},
    {{'m'}, next_history, JM_KEY_WITH_GPUS, "m", "another metric in the history column", "metric"},
    {{'z'}, zoom, JM_KEY_ALWAYS, "z", "history of the whole run, or of the latest ticks", "zoom"},
    {{KEY_UP, KEY_DOWN, 'k', 'j', KEY_PPAGE, KEY_NPAGE},
     scroll_rows,
     JM_KEY_ALWAYS,
     "Up Down",
     "scroll; PgUp and PgDn by pages",
     NULL},
    {{ESCAPE}, go_back, JM_KEY_ALWAYS, "Esc", "close a page, or show everything again", NULL},
    {{CONTROL_L}, redraw, JM_KEY_ALWAYS, "Ctrl-L", "draw the screen afresh", NULL},
    {{0}, NULL, JM_KEY_ALWAYS, NULL, NULL, NULL},
};

bool jm_binding_applies(const struct jm_binding *binding, const struct jm_view *view)
{
    if (!view)
        return binding->act == quit;
    const bool applies[] = {
        [JM_KEY_ALWAYS] = true,
        [JM_KEY_WITH_PROCESSES] =
            !view->frame->header.lacks.processes || view->frame->processes.count > 0,
        [JM_KEY_WITH_GPUS] = view->frame->gpus.count > 0,
        [JM_KEY_WITH_NODES] = view->nodes.count > 1,
        [JM_KEY_IN_REPLAY] = !view->frame->live,
    };
    return applies[binding->use];
}

/* A character beyond ASCII comes, and goes, as several bytes. */
static void type(struct jm_view_settings *settings, int key)
{
    size_t length = strlen(settings->filter);
    if (key == KEY_BACKSPACE || key == DELETE || key == '\b') {
        while (length && ((unsigned char)settings->filter[--length] & 0xc0) == 0x80)
            continue;
    } else if (key == ESCAPE || key == CONTROL_U) {
        length = 0;
    } else if (key >= ' ' && key <= UCHAR_MAX && length + 1 < sizeof settings->filter) {
        settings->filter[length++] = (char)key;
    }
    settings->filter[length] = '\0';
    settings->typing = key != ESCAPE && key != '\n' && key != '\r' && key != KEY_ENTER;
    settings->scroll = 0;
}

void jm_keys_press(struct jm_controls *controls, const struct jm_view *view, int key)
{
    if (controls->settings.typing) {
        type(&controls->settings, key);
        return;
    }
    for (const struct jm_binding *binding = jm_bindings; binding->name; binding++)
        for (size_t nth = 0; binding->keys[nth]; nth++)
            if (binding->keys[nth] == key && jm_binding_applies(binding, view))
                binding->act(&(struct jm_key_press){controls, view, key, nth});
}
