#include "input/logs/writers.h"

#include <stdlib.h>
#include <string.h>

enum {
    STARTED_TOGETHER_ROUNDS = 2
};

void jm_log_writers_add(struct jm_log_writers *writers, int headers, bool starts_round)
{
    int64_t *runs = writers->runs;
    if (headers > 0) {
        /* Two loggers that started apart give short and long runs in turn. */
        writers->several |=
            headers > 1 || (writers->headers >= 4 && llabs(runs[0] - runs[1]) > 2 &&
                            llabs(runs[0] - runs[2]) <= 1 && llabs(runs[1] - runs[3]) <= 1);
        memmove(runs + 1, runs, sizeof writers->runs - sizeof *runs);
        runs[0] = 0;
        writers->headers++;
    }
    runs[0] += starts_round;
    writers->several |=
        writers->headers == 2 && runs[1] <= STARTED_TOGETHER_ROUNDS && runs[0] > runs[1] + 1;
}
