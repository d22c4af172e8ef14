/* Lines of text to and from a scheduler's command, never waiting on it. */
#ifndef JM_SCHED_LINE_H
#define JM_SCHED_LINE_H

#include "base/buffer.h"
#include "base/child.h"

struct jm_line_pipe {
    struct jm_child command; /* none when the line is this process's stdin */
    int fd;                  /* -1 once the other end has closed */
    struct jm_buffer received;
    size_t taken; /* the length of the line that was last handed out */
};

/* Runs a command from the PATH with all three streams on the line. Returns 0 or an errno. */
int jm_line_open(struct jm_line_pipe *line, const char *const *argv, char *const *environment);

/* The next whole line, valid until the next call; NULL when there is none for now. */
char *jm_line_next(struct jm_line_pipe *line);

/* Ends the command if it still runs. It is given a moment to cancel what it has started. */
void jm_line_close(struct jm_line_pipe *line);

#endif
