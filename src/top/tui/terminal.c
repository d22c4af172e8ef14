#include "top/tui/terminal.h"

#include <curses.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/install.h"
#include "top/tui/cursor.h"

/* Last, since it makes macros of words such as "columns". */
#include <term.h>

enum {
    ESCAPE_WAIT_MS = 50
};

/* All that end a process unless they are caught. ncurses sees to SIGTSTP and SIGWINCH. */
static const int requests[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1,   SIGUSR2, SIGPIPE,
                               SIGALRM, SIGXCPU, SIGXFSZ, SIGPROF, SIGVTALRM, SIGIO,   SIGPWR};
static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGSYS};

static volatile sig_atomic_t requested_signal;

static void note_request(int number)
{
    requested_signal = number;
}

/* endwin is not safe in a handler, but there is no later, and a second fault just ends it. */
static void leave_at_fault(int number)
{
    endwin();
    signal(number, SIG_DFL);
    raise(number);
}

/* One that was ignored from the start, as under nohup, stays so. */
static void handle(const int *numbers, size_t count, void (*handler)(int))
{
    for (size_t i = 0; i < count; i++) {
        struct sigaction action;
        if (sigaction(numbers[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaction(numbers[i], &(struct sigaction){.sa_handler = handler}, NULL);
    }
}

/* conda's ncurses knows only the folder that it was built for. An empty entry stands for that. */
static void widen_terminfo_search(void)
{
    char shipped[PATH_MAX];
    struct jm_error absent;
    const char *given = getenv("TERMINFO_DIRS");
    bool is_shipped = jm_install_path("share/jobmeter/terminfo", shipped, &absent) == 0;
    char *folders;
    if (asprintf(&folders,
                 "%s:/etc/terminfo:/lib/terminfo:/usr/share/terminfo:/usr/lib/terminfo:%s",
                 given ? given : "", is_shipped ? shipped : "") < 0)
        return;
    setenv("TERMINFO_DIRS", folders, 1);
    free(folders);
}

int jm_terminal_find(struct jm_terminal *terminal, struct jm_error *error)
{
    *terminal = (struct jm_terminal){0};
    widen_terminfo_search();
    /* Exported LINES and COLUMNS, which srun carries along, would fix the size for good. */
    unsetenv("LINES");
    unsetenv("COLUMNS");
    int found;
    bool known = setupterm(NULL, STDOUT_FILENO, &found) == OK;
    bool able = known && cursor_address;
    if (known)
        del_curterm(cur_term);
    if (!able) {
        const char *name = getenv("TERM");
        jm_fail(error, "the terminal type '%s' %s", name ? name : "",
                known ? "cannot move the cursor" : "is not known here");
        return jm_hint(error, "For the live view, try TERM=xterm-256color.");
    }
    terminal->keyboard = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
    if (!terminal->keyboard)
        return jm_fail(error, "cannot read keys from /dev/tty: %s", strerror(errno));
    return 0;
}

int jm_terminal_take(struct jm_terminal *terminal, struct jm_error *error)
{
    handle(requests, JM_COUNT_OF(requests), note_request);
    terminal->screen = newterm(NULL, stdout, terminal->keyboard);
    if (!terminal->screen)
        return jm_fail(error, "cannot set up the terminal");
    handle(faults, JM_COUNT_OF(faults), leave_at_fault);
    cbreak();
    noecho();
    curs_set(0);
    keypad(stdscr, TRUE);
    nodelay(stdscr, TRUE);
    set_escdelay(ESCAPE_WAIT_MS);
    jm_cursor_init_colours();
    return 0;
}

void jm_terminal_release(struct jm_terminal *terminal)
{
    if (terminal->screen) {
        endwin();
        handle(faults, JM_COUNT_OF(faults), SIG_DFL);
        handle(requests, JM_COUNT_OF(requests), SIG_DFL);
        delscreen(terminal->screen);
    }
    if (terminal->keyboard && terminal->keyboard != stdin)
        fclose(terminal->keyboard);
    /* Ctrl-C is one of the ways to quit. */
    if (requested_signal && requested_signal != SIGINT)
        raise(requested_signal);
}

bool jm_terminal_wait(const struct jm_terminal *terminal, int fd, int timeout_ms)
{
    struct pollfd waits[] = {{.fd = fileno(terminal->keyboard), .events = POLLIN},
                             {.fd = fd, .events = POLLIN}};
    if (!requested_signal)
        poll(waits, JM_COUNT_OF(waits), timeout_ms);
    return !requested_signal && !(waits[0].revents & (POLLHUP | POLLERR | POLLNVAL));
}

int jm_terminal_key(void)
{
    return getch();
}
