#include <sys/mman.h>
#include <unistd.h>

#include "analysis/summary.h"
#include "base/descriptors.h"
#include "formats/csv.h"
#include "fuzz.h"

struct pipeline {
    struct jm_sink sink;
    struct stream_check check;
    struct jm_summary *summary;
    struct jm_buffer csv;
};

static void put(struct jm_sink *sink, const struct jm_record *record)
{
    static const struct jm_csv_layout *const layouts[] = {&jm_tidy_csv, &jm_resource_csv,
                                                          &jm_gpu_csv};
    struct pipeline *pipeline = JM_CONTAINER_OF(sink, struct pipeline, sink);
    check_record(&pipeline->check.sink, record);
    pipeline->summary->sink.put(&pipeline->summary->sink, record);
    for (size_t i = 0; record->type == JM_RECORD_TICK_END && i < JM_COUNT_OF(layouts); i++) {
        pipeline->csv.length = 0;
        layouts[i]->add_tick(&pipeline->csv, &pipeline->summary->state, "input");
    }
}

void read_as_input(const uint8_t *data, size_t size, const struct jm_input_options *options)
{
    struct pipeline pipeline = {{put}, {.sink.put = check_record}, jm_summary_open(), {0}};
    int fd = memfd_create("input", MFD_CLOEXEC);
    REQUIRE(pipeline.summary && fd >= 0 && jm_write_all(fd, data, size) == 0);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    struct jm_error error;
    struct jm_input *input = jm_input_open(path, options, &pipeline.sink, &error);
    REQUIRE(input);
    int result = 1;
    while (result > 0)
        result = jm_input_step(input, &error);
    REQUIRE(result < 0 ? *error.message != '\0'
                       : pipeline.check.has_header && !pipeline.check.in_tick);
    jm_input_close(input);
    jm_summary_close(pipeline.summary);
    jm_buffer_free(&pipeline.csv);
    close(fd);
}
