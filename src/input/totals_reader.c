#include "input/totals_reader.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/totals.h"
#include "input/one_input.h"
#include "stream/schema.h"

enum {
    TAIL_BYTES = 1024
};

/* False for a file without them, which includes any that is gzipped. */
static bool read_tail(const char *path, struct jm_totals *totals)
{
    char tail[TAIL_BYTES + 1] = "";
    struct stat status;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool was_read = fstat(fd, &status) == 0 &&
                    pread(fd, tail, TAIL_BYTES, JM_MAX(status.st_size - TAIL_BYTES, 0)) > 0;
    close(fd);
    const char *line = was_read ? strstr(tail, "\n{\"type\":\"totals\"") : NULL;
    json_t *object = line ? json_loads(line, JSON_DISABLE_EOF_CHECK, NULL) : NULL;
    union jm_object_body body;
    struct jm_record record;
    bool found = object && jm_record_of_object(object, &body, &record) == JM_OBJECT_READ &&
                 record.type == JM_RECORD_TOTALS;
    if (found)
        *totals = *record.totals;
    json_decref(object);
    return found;
}

static int read_whole(const char *path, const struct jm_input_options *options,
                      const struct jm_console *console, struct jm_header *header,
                      struct jm_totals *totals, struct jm_error *error)
{
    struct jm_summary *summary = jm_fold_input(path, options, console, jm_summary_open(), error);
    if (!summary)
        return -1;
    *header = summary->state.header;
    bool done = jm_totals_of(&(struct jm_job){&summary, 1}, totals);
    jm_summary_close(summary);
    return done ? 0 : jm_fail(error, "%s: out of memory", path);
}

int jm_read_totals(const char *path, const struct jm_input_options *options, struct jm_moment since,
                   const struct jm_console *console, struct jm_header *header,
                   struct jm_totals *totals, struct jm_error *error)
{
    bool has_window =
        options->window.from.kind != JM_MOMENT_NONE || options->window.to.kind != JM_MOMENT_NONE;
    if (jm_can_be_read_twice(path)) {
        if (jm_peek_header(path, options, header, error) != 0)
            return -1;
        if (jm_started_before(header->start_unix_ms, header->utc_offset_s, since))
            return 0;
        if (!has_window && read_tail(path, totals))
            return 1;
    }
    if (read_whole(path, options, console, header, totals, error) != 0)
        return -1;
    return !jm_started_before(header->start_unix_ms, header->utc_offset_s, since);
}
