/* What the fuzz targets share. */
#ifndef TESTS_FUZZ_H
#define TESTS_FUZZ_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "formats/input.h"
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

/* Reads the bytes as an INPUT, through that check, into a summary and every CSV layout. */
void read_as_input(const uint8_t *data, size_t size, const struct jm_input_options *options);

#endif
