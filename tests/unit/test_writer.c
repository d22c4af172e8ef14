/* The writer when memory runs out. This program is linked with realloc wrapped. */
#include "unit.h"

#include <jansson.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "input/input.h"
#include "stream/writer.h"

enum {
    TICKS = 5,
    PROCESSES_PER_TICK = 4
};

/* The allocation at which this reaches 0 fails, and no other. */
static atomic_int allocations_left;

void *__real_realloc(void *memory, size_t size);
void *__wrap_realloc(void *memory, size_t size);

void *__wrap_realloc(void *memory, size_t size)
{
    return --allocations_left == 0 ? NULL : __real_realloc(memory, size);
}

static void *failing_malloc(size_t size)
{
    return --allocations_left == 0 ? NULL : malloc(size);
}

static void play(struct jm_sink *sink)
{
    for (int64_t tick = 0; tick < TICKS; tick++) {
        jm_emit(sink, JM_RECORD_TICK, &tick);
        for (int i = 0; i < PROCESSES_PER_TICK; i++) {
            int id = (int)tick * PROCESSES_PER_TICK + i;
            jm_emit(sink, JM_RECORD_PROCESS,
                    &(struct jm_process){.id = id, .pid = id + 1, .name = "python"});
        }
        struct jm_sample job;
        jm_sample_start(&job, JM_SCOPE_JOB, JM_NONE, JM_NONE);
        job.values[JM_JOB_CPU_TIME] = (struct jm_value){tick, JM_OK};
        job.values[JM_JOB_THREADS] = (struct jm_value){tick / 2, JM_OK};
        jm_emit(sink, JM_RECORD_SAMPLE, &job);
        jm_emit(sink, JM_RECORD_TICK_END, NULL);
    }
    jm_emit(sink, JM_RECORD_END, &(struct jm_end){.time_ms = TICKS});
}

struct tally {
    struct jm_sink sink;
    int64_t time_ms;
    int ticks, samples, processes, ends, admitted_losses;
};

/* Whatever was written must be right, and in its own tick. */
static void count(struct jm_sink *sink, const struct jm_record *record)
{
    struct tally *tally = (struct tally *)sink;
    if (record->type == JM_RECORD_TICK) {
        tally->time_ms = *record->time_ms;
        tally->ticks++;
    } else if (record->type == JM_RECORD_SAMPLE) {
        assert_int_equal(record->sample->values[JM_JOB_CPU_TIME].raw, tally->time_ms);
        assert_int_equal(record->sample->values[JM_JOB_THREADS].raw, tally->time_ms / 2);
        tally->samples++;
    } else if (record->type == JM_RECORD_PROCESS) {
        assert_string_equal(record->process->name, "python");
        tally->processes++;
    } else if (record->type == JM_RECORD_EVENT) {
        assert_non_null(strstr(record->event->message, "lack of memory"));
        tally->admitted_losses += (int)record->event->code;
    }
    tally->ends += record->type == JM_RECORD_END;
}

static struct tally read_back(const char *path)
{
    struct tally tally = {.sink.put = count};
    struct jm_error error;
    struct jm_input *input =
        jm_input_open(path, &(struct jm_input_options){0}, &tally.sink, &error);
    int result;
    while ((result = jm_input_step(input, &error)) > 0)
        continue;
    assert_int_equal(result, 0);
    jm_input_close(input);
    return tally;
}

/* Returns whether that allocation was reached. */
static bool record_with_failure_at(int allocation, const char *path)
{
    static const struct jm_header header;
    struct jm_writer_status status;
    struct jm_writer *writer = jm_writer_open(&(struct jm_output_name){.pattern = path});
    jm_emit(jm_writer_sink(writer), JM_RECORD_HEADER, &header);
    jm_writer_await(writer, jm_monotonic_ns() + 60 * JM_NS_PER_S, &status);
    allocations_left = allocation;
    play(jm_writer_sink(writer));
    jm_writer_await(writer, jm_monotonic_ns() + 60 * JM_NS_PER_S, &status);
    bool reached = allocations_left <= 0;
    allocations_left = 0;
    jm_writer_close(writer);

    struct tally tally = read_back(path);
    int missing_ticks = TICKS - tally.ticks;
    int missing_records =
        TICKS * PROCESSES_PER_TICK - tally.processes + tally.ticks - tally.samples;
    bool whole = missing_ticks + missing_records == 0 && tally.ends == 1;
    assert_in_range(missing_ticks + missing_records, 0, 1);
    assert_int_equal(tally.admitted_losses, missing_ticks + missing_records);
    assert_int_equal(status.trouble.message[0] == '\0', whole);
    return reached;
}

static void test_a_failed_allocation_costs_one_record_at_most_and_is_reported(void **state)
{
    (void)state;
    char folder[] = "/tmp/jobmeter-writer-XXXXXX";
    char path[64];
    assert_non_null(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/job.jsonl", folder);
    json_set_alloc_funcs(failing_malloc, free);
    int allocation = 1;
    for (bool reached = true; reached; allocation++) {
        reached = record_with_failure_at(allocation, path);
        unlink(path);
    }
    rmdir(folder);
    assert_true(allocation > TICKS * PROCESSES_PER_TICK);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_failed_allocation_costs_one_record_at_most_and_is_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
