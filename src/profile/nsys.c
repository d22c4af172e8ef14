#include "profile/nsys.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/child.h"
#include "base/command.h"
#include "base/text.h"
#include "host/proc/process_identity.h"

enum {
    QUICK_MS = 30000,
    REPORT_MS = 120000,
    MAX_KERNELS = 2000, /* they come longest first, so the rest are a sliver of the time */
    MAX_COLUMNS = 16
};

bool jm_nsys_session_of(pid_t pid, struct jm_nsys_session *session)
{
    struct jm_procfs procfs;
    struct jm_error error;
    bool found = jm_procfs_open(&procfs, "/proc", &error) == 0 &&
                 jm_process_variable(&procfs, pid, "NSYS_PROFILING_SESSION_ID", session->name,
                                     sizeof session->name);
    jm_procfs_close(&procfs);
    return found && *session->name;
}

static int run_nsys(const char *const *argv, int64_t timeout_ms, struct jm_buffer *output,
                    struct jm_error *error)
{
    /* An inherited SIG_IGN would discard the exit status. */
    signal(SIGCHLD, SIG_DFL);
    return jm_command_run(argv, timeout_ms, output, error);
}

static bool has_word(char *text, const char *wanted)
{
    for (const char *word; (word = strsep(&text, " \t\r\n"));)
        if (strcmp(word, wanted) == 0)
            return true;
    return false;
}

/* Starting a session that has ended succeeds, and leaves a stray one behind. */
static int check_alive(const struct jm_nsys_session *session, struct jm_error *error)
{
    struct jm_buffer listing = {0};
    int result =
        run_nsys((const char *[]){"nsys", "sessions", "list", NULL}, QUICK_MS, &listing, error);
    if (result == 0 && !has_word(listing.bytes, session->name))
        result = jm_fail(error, "the nsys session has ended");
    jm_buffer_free(&listing);
    return result;
}

static int run_silently(const char *const *argv, int64_t timeout_ms, struct jm_error *error)
{
    struct jm_buffer ignored = {0};
    int result = run_nsys(argv, timeout_ms, &ignored, error);
    jm_buffer_free(&ignored);
    return result;
}

/* nsys expands patterns such as %p in the name of its output. */
static void add_escaped(struct jm_buffer *out, const char *path)
{
    for (; *path; path++) {
        if (*path == '%')
            jm_buffer_add_text(out, "%");
        jm_buffer_add(out, path, 1);
    }
}

int jm_nsys_start(const struct jm_nsys_session *session, const char *stem, struct jm_error *error)
{
    char option[96];
    struct jm_buffer output = {0};
    if (check_alive(session, error) != 0)
        return -1;
    snprintf(option, sizeof option, "--session=%s", session->name);
    add_escaped(&output, stem);
    int result = run_silently((const char *[]){"nsys", "start", option, "-o", output.bytes, "-f",
                                               "true", "--sample=none", "--cpuctxsw=none", NULL},
                              QUICK_MS, error);
    jm_buffer_free(&output);
    return result;
}

int jm_nsys_stop(const struct jm_nsys_session *session, const char *stem, struct jm_error *error)
{
    char option[96];
    char report[PATH_MAX];
    snprintf(option, sizeof option, "--session=%s", session->name);
    snprintf(report, sizeof report, "%s" JM_NSYS_EXTENSION, stem);
    int result = run_silently((const char *[]){"nsys", "stop", option, NULL}, REPORT_MS, error);
    /* A program that ended in mid-capture has had its report written already. */
    if (chmod(report, S_IRUSR | S_IWUSR) == 0)
        return 0;
    return result != 0 ? result : jm_fail(error, "nsys wrote no report");
}

/* Cuts off the next cell of a CSV line, in place. C++ names hold commas, and so come quoted. */
static char *next_cell(char **line)
{
    char *cell = *line;
    if (!cell || *cell != '"')
        return strsep(line, ",");
    char *out = cell;
    char *at = cell + 1;
    while (*at) {
        bool doubled_quote = at[0] == '"' && at[1] == '"';
        if (*at == '"' && !doubled_quote)
            break;
        *out++ = *at;
        at += doubled_quote ? 2 : 1;
    }
    strsep(&at, ",");
    *line = at;
    *out = '\0';
    return cell;
}

struct columns {
    int time, calls, name;
};

static struct columns find_columns(char *header)
{
    struct columns columns = {JM_NONE, JM_NONE, JM_NONE};
    const char *cell;
    for (int at = 0; at < MAX_COLUMNS && (cell = next_cell(&header)); at++) {
        if (jm_text_starts_with(cell, "Total Time"))
            columns.time = at;
        else if (strcmp(cell, "Instances") == 0)
            columns.calls = at;
        else if (strcmp(cell, "Name") == 0)
            columns.name = at;
    }
    return columns;
}

static bool read_kernel(char *line, struct columns columns, struct jm_kernel *kernel)
{
    const char *cells[MAX_COLUMNS];
    for (int at = 0; at < MAX_COLUMNS; at++)
        cells[at] = next_cell(&line);
    if (!cells[columns.time] || !cells[columns.calls] || !cells[columns.name])
        return false;
    kernel->time_ns = strtoll(cells[columns.time], NULL, 10);
    kernel->calls = strtoll(cells[columns.calls], NULL, 10);
    JM_TEXT_SET(kernel->name, cells[columns.name]);
    return kernel->time_ns > 0 && kernel->calls > 0;
}

static int send_kernels(char *table, int capture, struct jm_sink *sink)
{
    struct columns columns = {JM_NONE, JM_NONE, JM_NONE};
    int count = 0;
    for (char *line; count < MAX_KERNELS && (line = strsep(&table, "\r\n"));) {
        struct jm_kernel kernel = {.capture = capture};
        if (columns.time == JM_NONE || columns.calls == JM_NONE || columns.name == JM_NONE) {
            columns = find_columns(line);
        } else if (read_kernel(line, columns, &kernel)) {
            jm_emit(sink, JM_RECORD_KERNEL, &kernel);
            count++;
        }
    }
    return count;
}

int jm_nsys_kernels(const char *stem, int capture, struct jm_sink *sink, struct jm_error *error)
{
    char path[PATH_MAX];
    struct jm_buffer table = {0};
    snprintf(path, sizeof path, "%s" JM_NSYS_EXTENSION, stem);
    int result = run_nsys(
        (const char *[]){"nsys", "stats", "-q", "-r", "cuda_gpu_kern_sum", "-f", "csv", path, NULL},
        REPORT_MS, &table, error);
    if (result == 0)
        result = send_kernels(table.bytes, capture, sink);
    jm_buffer_free(&table);
    /* nsys leaves this export behind. It is larger than the report, and holds the same secrets. */
    snprintf(path, sizeof path, "%s.sqlite", stem);
    unlink(path);
    return result;
}
