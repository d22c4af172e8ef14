#include "input/logs/writers.h"

#include <stdlib.h>
#include <string.h>

enum {
    STARTED_TOGETHER_ROUNDS = 2
};

/* Two loggers that started apart give short and long runs in turn. */
static bool runs_alternate(const struct jm_log_writers *writers)
{
    const int64_t *runs = writers->runs;
    bool neighbours_differ = llabs(runs[0] - runs[1]) > 2;
    bool pattern_repeats = llabs(runs[0] - runs[2]) <= 1 && llabs(runs[1] - runs[3]) <= 1;
    return writers->headers >= 4 && neighbours_differ && pattern_repeats;
}

void jm_log_writers_add(struct jm_log_writers *writers, int headers, bool starts_round)
{
    int64_t *runs = writers->runs;
    if (headers > 0) {
        writers->several |= headers > 1 || runs_alternate(writers);
        memmove(runs + 1, runs, sizeof writers->runs - sizeof *runs);
        runs[0] = 0;
        writers->headers++;
    }
    runs[0] += starts_round;
    bool started_together =
        writers->headers == 2 && runs[1] <= STARTED_TOGETHER_ROUNDS && runs[0] > runs[1] + 1;
    writers->several |= started_together;
}
