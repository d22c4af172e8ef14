/* Where a replay stands, as a function of the clock. Times count from the start of the job. */
#ifndef JM_TOP_REPLAY_PLAYHEAD_H
#define JM_TOP_REPLAY_PLAYHEAD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* It starts as all zeros: playing, at the speed of the recording. */
struct jm_playhead {
    int64_t position_ms;
    int64_t first_ms, last_ms; /* the ticks that are known */
    int64_t moved_ns;          /* when position_ms was right; 0 before the first move */
    size_t speed_index;
    bool paused;
    bool at_end; /* and it stays there as ticks are added, unless it is paused */
};

int jm_playhead_speed(const struct jm_playhead *playhead);

/* One speed up, or down. */
void jm_playhead_change_speed(struct jm_playhead *playhead, bool faster);

/* Lets the time since the last move pass. */
void jm_playhead_move(struct jm_playhead *playhead, int64_t now_ns);

/* Goes as near to that position as it can. */
void jm_playhead_seek(struct jm_playhead *playhead, int64_t position_ms);

#endif
