#include "cli/progress.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/text.h"

enum {
    BAR_CELLS = 24,
    NAME_BYTES = 36,
    FIRST_FRAME_MS = 250,
    FRAME_MS = 100
};

struct jm_progress jm_progress_start(const char *path)
{
    int64_t due_ns = jm_monotonic_ns() + FIRST_FRAME_MS * JM_NS_PER_MS;
    return (struct jm_progress){.path = path, .due_ns = isatty(STDERR_FILENO) ? due_ns : INT64_MAX};
}

void jm_progress_show(struct jm_progress *progress, double fraction)
{
    int64_t now_ns = jm_monotonic_ns();
    if (now_ns < progress->due_ns)
        return;
    progress->due_ns = now_ns + FRAME_MS * JM_NS_PER_MS;
    char name[NAME_BYTES];
    char bar[BAR_CELLS + 1] = "";
    char percent[8] = "";
    jm_text_printable(name, sizeof name, basename(progress->path));
    memset(bar, ' ', BAR_CELLS);
    if (fraction < 0) {
        bar[abs((int)((progress->frames + BAR_CELLS - 1) % (2 * BAR_CELLS - 2)) - BAR_CELLS + 1)] =
            '#';
    } else {
        fraction = JM_MIN(fraction, 1);
        memset(bar, '#', (size_t)(fraction * BAR_CELLS));
        jm_text_format(percent, sizeof percent, "%3d%%", (int)(fraction * 100));
    }
    fprintf(stderr, "\rReading %s [%s] %s", name, bar, percent);
    progress->frames++;
}

void jm_progress_end(const struct jm_progress *progress)
{
    if (progress->frames)
        fputs("\r\033[K", stderr);
}
