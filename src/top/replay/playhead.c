#include "top/replay/playhead.h"

#include "base/array.h"
#include "base/clock.h"
#include "model/record.h"

static const int speeds[] = {1, 2, 5, 10, 30, 60, 300, 900, 3600};

int jm_playhead_speed(const struct jm_playhead *playhead)
{
    return speeds[playhead->speed_index];
}

void jm_playhead_change_speed(struct jm_playhead *playhead, bool faster)
{
    if (faster && playhead->speed_index + 1 < JM_COUNT_OF(speeds))
        playhead->speed_index++;
    else if (!faster && playhead->speed_index > 0)
        playhead->speed_index--;
}

void jm_playhead_seek(struct jm_playhead *playhead, int64_t position_ms)
{
    playhead->position_ms = JM_MAX(JM_MIN(position_ms, playhead->last_ms), playhead->first_ms);
    playhead->at_end = playhead->position_ms >= playhead->last_ms;
}

void jm_playhead_move(struct jm_playhead *playhead, int64_t now_ns)
{
    int64_t passed_ms = playhead->moved_ns ? (now_ns - playhead->moved_ns) / JM_NS_PER_MS : 0;
    playhead->moved_ns =
        playhead->moved_ns ? playhead->moved_ns + passed_ms * JM_NS_PER_MS : now_ns;
    int64_t position_ms = playhead->position_ms;
    if (!playhead->paused)
        position_ms = playhead->at_end ? JM_MAX_TIME_MS
                                       : position_ms + passed_ms * jm_playhead_speed(playhead);
    jm_playhead_seek(playhead, position_ms);
}
