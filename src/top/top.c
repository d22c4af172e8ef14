#include "top/top.h"

#include <math.h>
#include <poll.h>

#include "base/clock.h"
#include "top/model/feed.h"
#include "top/tui/screen.h"

enum {
    FIRST_FRAME_PATIENCE_MS = 300,
    PLAYING_PAUSE_MS = 200,
    RESTING_PAUSE_MS = 500
};

struct session {
    struct jm_feed *feed;
    struct jm_frame *frame;
    double progress;
    struct jm_controls controls;
};

static int take_news(struct session *session, struct jm_error *error)
{
    struct jm_feed_news news;
    if (jm_feed_take(session->feed, &news, error) != 0)
        return -1;
    session->progress = news.progress;
    if (!news.frame)
        return 0;
    struct jm_playhead *playhead = &session->controls.playhead;
    playhead->first_ms = news.frame->first_ms;
    playhead->last_ms = news.frame->last_ms;
    if (!session->frame)
        jm_playhead_seek(playhead, news.frame->position_ms);
    jm_frame_free(session->frame);
    session->frame = news.frame;
    return 0;
}

static void steer_replay(struct session *session)
{
    struct jm_playhead *playhead = &session->controls.playhead;
    if (!session->frame || session->frame->live)
        return;
    jm_playhead_move(playhead, jm_monotonic_ns());
    bool follows = playhead->at_end && !playhead->paused;
    jm_feed_want(session->feed, follows ? JM_MAX_TIME_MS : playhead->position_ms);
}

/* Presses the key, or draws when there is none. Each key sees what the one before it did. */
static int act(struct session *session, int key, struct jm_error *error)
{
    struct jm_scene built = {0};
    const struct jm_scene *scene = session->frame ? &built : NULL;
    int result = 0;
    if (scene &&
        !jm_scene_build(&built, session->frame, &session->controls.view, jm_monotonic_ns()))
        result = jm_fail(error, "out of memory");
    else if (key >= 0)
        jm_keys_press(&session->controls, scene, key);
    else
        jm_screen_draw(scene, &session->controls, session->progress);
    jm_scene_free(&built);
    return result;
}

static int pause_ms(const struct session *session)
{
    const struct jm_playhead *playhead = &session->controls.playhead;
    bool resting = playhead->paused || playhead->at_end || (session->frame && session->frame->live);
    return resting ? RESTING_PAUSE_MS : PLAYING_PAUSE_MS;
}

static int converse(struct session *session, const struct jm_terminal *terminal,
                    struct jm_error *error)
{
    int64_t next_move_ns = 0;
    for (bool pressed = false; !session->controls.quit;) {
        int key = jm_terminal_key();
        /* A move brings a frame, which must not bring the next move at once. */
        if (key >= 0 || pressed || jm_monotonic_ns() >= next_move_ns) {
            steer_replay(session);
            next_move_ns = jm_monotonic_ns() + PLAYING_PAUSE_MS * JM_NS_PER_MS;
        }
        pressed = key >= 0;
        if (act(session, key, error) != 0)
            return -1;
        if (!jm_terminal_wait(terminal, jm_feed_fd(session->feed), pressed ? 0 : pause_ms(session)))
            break;
        if (take_news(session, error) != 0)
            return -1;
    }
    return 0;
}

int jm_top_show(struct jm_top_source *source, struct jm_terminal *terminal, struct jm_error *error)
{
    struct session session = {.feed = jm_feed_start(source, error), .progress = NAN};
    int result = session.feed ? 0 : -1;
    if (result == 0) {
        /* So that a bad INPUT is told of without a flash of the screen. */
        poll(&(struct pollfd){.fd = jm_feed_fd(session.feed), .events = POLLIN}, 1,
             FIRST_FRAME_PATIENCE_MS);
        result = take_news(&session, error);
    }
    if (result == 0)
        result = jm_terminal_take(terminal, error);
    if (result == 0)
        result = converse(&session, terminal, error);
    jm_terminal_release(terminal);
    if (session.feed && !jm_feed_stop(session.feed))
        source->inputs = (struct jm_input_list){0};
    jm_frame_free(session.frame);
    return result;
}
