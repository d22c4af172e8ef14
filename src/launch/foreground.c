#include "launch/foreground.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

/* Its other commands share our group, and a pager among them needs the terminal. */
static bool is_in_pipeline(void)
{
    struct stat stream;
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fstat(fd, &stream) == 0 && (S_ISFIFO(stream.st_mode) || S_ISSOCK(stream.st_mode)))
            return true;
    return false;
}

int jm_foreground_open(void)
{
    if (getpgrp() != getpid() || is_in_pipeline())
        return -1;
    return open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

bool jm_foreground_lend(int terminal_fd, pid_t job)
{
    if (terminal_fd < 0 || getpgid(job) != job || tcgetpgrp(terminal_fd) != getpgrp() ||
        tcsetpgrp(terminal_fd, job) != 0)
        return false;
    /* Those that tried the terminal in the meantime were stopped for it. */
    kill(-job, SIGCONT);
    return true;
}

void jm_foreground_take_back(int terminal_fd, pid_t job)
{
    if (terminal_fd >= 0 && tcgetpgrp(terminal_fd) == job)
        tcsetpgrp(terminal_fd, getpgrp());
}
