#include "sched/line.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/command.h"
#include "base/descriptors.h"

#define PATIENCE_NS (250 * JM_NS_PER_MS)

enum {
    LONGEST_LINE = 65536
};

int jm_line_open(struct jm_line_pipe *line, const char *const *argv, char *const *environment)
{
    char path[PATH_MAX];
    *line = (struct jm_line_pipe){.fd = -1};
    if (!jm_command_find(argv[0], path))
        return ENOENT;
    const struct jm_child_plan plan = {
        .path = path,
        .argv = argv,
        .environment = environment,
        .streams = {JM_STREAM_SOCKET, JM_STREAM_SOCKET, JM_STREAM_SOCKET}};
    return jm_child_connect(&line->command, &plan, &line->fd);
}

static bool receive(struct jm_line_pipe *line)
{
    char chunk[4096];
    if (line->fd < 0 || poll(&(struct pollfd){.fd = line->fd, .events = POLLIN}, 1, 0) <= 0)
        return false;
    ssize_t length = read(line->fd, chunk, sizeof chunk);
    if (length > 0 && line->received.length < LONGEST_LINE)
        jm_buffer_add(&line->received, chunk, (size_t)length);
    else
        jm_close(&line->fd);
    return length > 0;
}

char *jm_line_next(struct jm_line_pipe *line)
{
    struct jm_buffer *received = &line->received;
    if (line->taken)
        jm_buffer_drop(received, line->taken);
    line->taken = 0;
    do {
        char *end = received->length ? memchr(received->bytes, '\n', received->length) : NULL;
        if (end) {
            *end = '\0';
            line->taken = (size_t)(end + 1 - received->bytes);
            return received->bytes;
        }
    } while (receive(line));
    return NULL;
}

void jm_line_close(struct jm_line_pipe *line)
{
    jm_close(&line->fd);
    jm_child_stop(&line->command, PATIENCE_NS);
    line->taken = 0;
    jm_buffer_free(&line->received);
}
