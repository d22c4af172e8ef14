/* What the fuzz targets share. */
#ifndef TESTS_FUZZ_H
#define TESTS_FUZZ_H

#include <limits.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "input/input.h"
#include "model/state.h"

/* Each target defines this. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* As assert, whatever the build type. */
#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0                                                                         \
                 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), abort()))

/* Aborts on a stream that breaks a rule of model/record.h. Set `sink.put` to check_record. */
struct stream_check {
    struct jm_sink sink;
    bool has_header, in_tick;
    int64_t time_ms;
};

void check_record(struct jm_sink *sink, const struct jm_record *record);
void check_sample(const struct jm_sample *sample);
void check_text(const char *text);

/* Reads the bytes as an INPUT, through that check, into every CSV layout and every report. */
void read_as_input(const uint8_t *data, size_t size, const struct jm_input_options *options);

/* The bytes with a NUL after them and no room to spare. The caller frees it. */
char *text_of(const uint8_t *data, size_t size);

/* A made-up folder of /proc or of a cgroup, which lasts until the program ends. */
struct kernel_folder {
    const char *const *names; /* of its files, ended by NULL; each may be one folder down */
    char path[PATH_MAX];
    int files[32];
};

/* Gives the files, in order, the parts of the bytes between form feeds. One folder a program. */
void fill_kernel_folder(struct kernel_folder *folder, const uint8_t *data, size_t size);

#endif
