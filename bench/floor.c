/*
 * usage: floor PID...
 * The bare loop that monitors are held against: each second it reads every process's stat and
 * children through kept descriptors, parses nothing, and prints a line.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"

static int open_or_die(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        err(1, "%s", path);
    return fd;
}

int main(int argc, char **argv)
{
    char text[4096];
    int count = 0;
    int *files = calloc((size_t)argc, 2 * sizeof *files);
    if (!files)
        err(1, "calloc");
    for (int i = 1; i < argc; i++) {
        snprintf(text, sizeof text, "/proc/%s/stat", argv[i]);
        files[count++] = open_or_die(text);
        snprintf(text, sizeof text, "/proc/%s/task/%s/children", argv[i], argv[i]);
        files[count++] = open_or_die(text);
    }
    for (struct timespec due = jm_timespec_of(jm_monotonic_ns());; due.tv_sec++) {
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
        for (int i = 0; i < count; i++)
            if (pread(files[i], text, sizeof text, 0) < 0)
                err(1, "pread");
        dprintf(STDOUT_FILENO, "sample\n");
    }
}
