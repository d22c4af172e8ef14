/* The keys: what each does, and how the help and the last line name it. */
#ifndef JM_TOP_TUI_KEYS_H
#define JM_TOP_TUI_KEYS_H

#include "top/replay/playhead.h"
#include "top/view/view.h"

/* What the keys act on. */
struct jm_controls {
    struct jm_view_settings settings;
    struct jm_playhead playhead;
    bool quit;
};

struct jm_key_press {
    struct jm_controls *controls;
    const struct jm_view *view;
    int key;    /* as ncurses gives it */
    size_t nth; /* of its binding's keys */
};

enum jm_key_use {
    JM_KEY_ALWAYS,
    JM_KEY_WITH_PROCESSES,
    JM_KEY_WITH_GPUS,
    JM_KEY_WITH_NODES,
    JM_KEY_IN_REPLAY
};

struct jm_binding {
    int keys[12]; /* ended by 0 */
    void (*act)(const struct jm_key_press *press);
    enum jm_key_use use;
    const char *name, *help;
    const char *hint; /* for the last line; may be NULL */
};

/* Those that the last line should show first come first. One without a name ends them. */
extern const struct jm_binding jm_bindings[];

bool jm_binding_applies(const struct jm_binding *binding, const struct jm_view *view);

/* `view` is NULL until there is a frame, and only quitting works then. */
void jm_keys_press(struct jm_controls *controls, const struct jm_view *view, int key);

#endif
