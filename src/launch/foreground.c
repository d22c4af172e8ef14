#include "launch/foreground.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

/* The other commands of a pipeline share our group, and one may be a pager. */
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
    bool in_foreground = terminal_fd >= 0 && tcgetpgrp(terminal_fd) == getpgrp();
    bool job_needs_it = in_foreground && getpgid(job) == job;
    if (!job_needs_it || tcsetpgrp(terminal_fd, job) != 0)
        return false;
    /* Any process that used the terminal from the background has been stopped. */
    kill(-job, SIGCONT);
    return true;
}

void jm_foreground_take_back(int terminal_fd, pid_t job)
{
    if (terminal_fd >= 0 && tcgetpgrp(terminal_fd) == job)
        tcsetpgrp(terminal_fd, getpgrp());
}
