/* The pauses of a few seconds or more between one GPU's runs of work. All zeros is empty. */
#ifndef JM_ANALYSIS_FINDINGS_PAUSES_H
#define JM_ANALYSIS_FINDINGS_PAUSES_H

#include <stdbool.h>

#include <stdint.h>

struct jm_pause_tally {
    int64_t count;
    double seconds, written_bytes;
    double first_start_s, last_start_s;
    double shortest_gap_s, longest_gap_s; /* from one start to the next */
};

struct jm_pauses {
    struct jm_pause_tally all, writing; /* the latter with a large write */
    bool has_worked;
    double open_s, open_bytes;    /* of the pause in hand */
    double last_load, usual_load; /* of the last tick with work, and of the one before it */
    int open_ticks;
};

void jm_pauses_add(struct jm_pauses *pauses, bool working, double load, double time_s,
                   double seconds, double written_bytes);
bool jm_pauses_are_regular(const struct jm_pause_tally *tally);
#endif
