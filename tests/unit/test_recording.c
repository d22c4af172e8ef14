#include "unit.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "monitor/ticks.h"
#include "stream/decoder.h"
#include "stream/encoder.h"
#include "stream/writer.h"

/* Spells records out by itself, so that two runs of them can be compared as text. */
struct transcript {
    struct jm_sink sink;
    struct jm_buffer text;
    int64_t ticks, warnings, dropped;
};

static void add_number(struct jm_buffer *text, int64_t number)
{
    jm_buffer_add_integer(text, number);
    jm_buffer_add_text(text, " ");
}

static void transcribe(struct jm_sink *sink, const struct jm_record *record)
{
    struct transcript *transcript = (struct transcript *)sink;
    struct jm_buffer *text = &transcript->text;
    add_number(text, record->type);
    if (record->type == JM_RECORD_TICK) {
        transcript->ticks++;
        add_number(text, *record->time_ms);
    } else if (record->type == JM_RECORD_SAMPLE) {
        add_number(text, record->sample->gpu);
        add_number(text, record->sample->process);
        JM_FOR_EACH_METRIC (metric, record->sample->scope) {
            struct jm_value value = record->sample->values[metric];
            add_number(text, jm_present(value) ? value.raw : -1);
        }
    } else if (record->type == JM_RECORD_EVENT) {
        transcript->warnings += strcmp(record->event->kind, JM_EVENT_WARNING) == 0;
        if (strcmp(record->event->kind, JM_EVENT_DROPPED_TICKS) == 0)
            transcript->dropped += record->event->code;
        add_number(text, record->event->code);
        jm_buffer_add_text(text, record->event->message);
    } else if (record->type == JM_RECORD_HEADER) {
        jm_buffer_add(text, record->header->command.bytes, record->header->command.length);
    }
}

struct encoding {
    struct jm_sink sink;
    struct jm_encoder encoder;
    struct jm_buffer bytes;
};

static void encode(struct jm_sink *sink, const struct jm_record *record)
{
    struct encoding *encoding = (struct encoding *)sink;
    jm_encode(&encoding->encoder, record, &encoding->bytes);
}

/* Values mostly stay as they were, so that rows end early in every way. */
static void play_tick(struct jm_sink *sink, struct jm_sample *samples, int64_t time_ms,
                      uint64_t *seed)
{
    jm_emit(sink, JM_RECORD_TICK, &time_ms);
    for (struct jm_sample *sample = samples; sample < samples + JM_SCOPE_COUNT; sample++) {
        JM_FOR_EACH_METRIC (metric, sample->scope) {
            uint64_t roll = next_random(seed, 30);
            uint64_t range = (uint64_t)jm_metrics[metric].unit->max_raw + 1;
            if (roll < 3)
                sample->values[metric] =
                    (struct jm_value){(int64_t)next_random(seed, range), roll ? JM_OK : JM_ABSENT};
        }
        if (next_random(seed, 8))
            jm_emit(sink, JM_RECORD_SAMPLE, sample);
    }
    if (next_random(seed, 10) == 0)
        jm_emit_event(sink, time_ms, JM_EVENT_XID, 3, 48, "\"quoted\"\n€");
    jm_emit(sink, JM_RECORD_TICK_END, NULL);
}

static void play(struct jm_sink *sink, int ticks, uint64_t seed)
{
    static struct jm_header header;
    struct jm_sample samples[JM_SCOPE_COUNT];
    header.command.length = 0;
    jm_arguments_add(&header.command, "two\nlines");
    jm_arguments_add(&header.command, "");
    jm_emit(sink, JM_RECORD_HEADER, &header);
    jm_sample_start(&samples[0], JM_SCOPE_GPU_PROCESS, 3, 9);
    jm_sample_start(&samples[1], JM_SCOPE_PROCESS, JM_NONE, 9);
    jm_sample_start(&samples[2], JM_SCOPE_GPU, 3, JM_NONE);
    jm_sample_start(&samples[3], JM_SCOPE_JOB, JM_NONE, JM_NONE);
    jm_sample_start(&samples[4], JM_SCOPE_NODE, JM_NONE, JM_NONE);
    for (int tick = 0; tick < ticks; tick++)
        play_tick(sink, samples, tick * 1000, &seed);
}

static struct jm_buffer recording_of(int ticks, uint64_t seed)
{
    struct encoding encoding = {.sink.put = encode};
    play(&encoding.sink, ticks, seed);
    jm_encoder_free(&encoding.encoder);
    return encoding.bytes;
}

static struct transcript decode(const char *bytes, size_t length)
{
    struct transcript transcript = {.sink.put = transcribe};
    struct jm_decoder *decoder = jm_decoder_open(&transcript.sink);
    struct jm_error error;
    char *copy = strndup(bytes ? bytes : "", length);
    bool torn = !*copy || copy[strlen(copy) - 1] != '\n';
    char *rest = copy;
    for (char *line; (line = strsep(&rest, "\n"));)
        assert_int_equal(jm_decoder_line(decoder, line, strlen(line), &error), 0);
    jm_decoder_finish(decoder, torn);
    jm_decoder_close(decoder);
    free(copy);
    return transcript;
}

static void test_what_is_written_is_read_back(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 10; seed++) {
        struct transcript played = {.sink.put = transcribe};
        play(&played.sink, 200, seed);
        struct jm_buffer recording = recording_of(200, seed);
        struct transcript read = decode(recording.bytes, recording.length);
        assert_int_equal(read.text.length, played.text.length);
        assert_memory_equal(read.text.bytes, played.text.bytes, played.text.length);
        jm_buffer_free(&recording);
        jm_buffer_free(&read.text);
        jm_buffer_free(&played.text);
    }
}

static void test_a_recording_cut_at_any_byte_reads_as_its_start(void **state)
{
    (void)state;
    struct jm_buffer recording = recording_of(3, 2);
    struct transcript whole = decode(recording.bytes, recording.length);
    for (size_t cut = strcspn(recording.bytes, "\n"); cut < recording.length; cut++) {
        struct transcript part = decode(recording.bytes, cut);
        size_t tick_end = part.ticks ? strlen("12 ") : 0;
        assert_int_equal(part.warnings, 0);
        assert_memory_equal(part.text.bytes, whole.text.bytes, part.text.length - tick_end);
        jm_buffer_free(&part.text);
    }
    jm_buffer_free(&whole.text);
    jm_buffer_free(&recording);
}

static void test_damage_in_the_middle_costs_its_tick_and_is_reported(void **state)
{
    (void)state;
    struct jm_buffer recording = recording_of(100, 3);
    memcpy(strstr(recording.bytes, "[\"t\",50000]"), "garbage", sizeof "garbage" - 1);
    struct transcript read = decode(recording.bytes, recording.length);
    assert_int_equal(read.ticks, 99);
    assert_int_equal(read.warnings, 1);
    jm_buffer_free(&read.text);
    jm_buffer_free(&recording);
}

static void test_unknown_records_columns_and_scales_are_taken_in_stride(void **state)
{
    (void)state;
    const char *later =
        "{\"type\":\"header\",\"format\":\"jobmeter\",\"format_version\":1,\"new\":[1],\"rows\":{"
        "\"z\":{\"scope\":\"rack\"},\"u\":{\"scope\":\"gpu_process\",\"columns\":["
        "{\"name\":\"new_pct\",\"scale\":1},{\"name\":\"mem_util_pct\",\"scale\":1}]}}}\n"
        "{\"type\":\"novelty\"}\n[\"t\",5]\n[\"z\",{}]\n[\"u\", 0, 1, 77, 42]\n";
    struct transcript read = decode(later, strlen(later));
    assert_int_equal(read.warnings, 0);
    assert_non_null(strstr(read.text.bytes, " 0 1 -1 420 -1 -1 "));
    jm_buffer_free(&read.text);
}

/* A pipe that nobody reads is a disk that hangs. */
static void test_a_stalled_disk_drops_whole_ticks_and_counts_them(void **state)
{
    (void)state;
    enum {
        TICKS = 20000
    };
    int ends[2];
    char path[32];
    assert_int_equal(pipe2(ends, O_NONBLOCK), 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", ends[1]);
    struct jm_writer *writer = jm_writer_open(&(struct jm_output_name){.pattern = path});
    play(jm_writer_sink(writer), TICKS, 4);
    jm_emit(jm_writer_sink(writer), JM_RECORD_END, &(struct jm_end){.time_ms = TICKS * 1000});
    struct jm_buffer received = {0};
    struct jm_writer_status status;
    do {
        char chunk[65536];
        jm_writer_await(writer, jm_monotonic_ns() + JM_NS_PER_MS, &status);
        for (ssize_t length; (length = read(ends[0], chunk, sizeof chunk)) > 0;)
            jm_buffer_add(&received, chunk, (size_t)length);
    } while (status.trouble.message[0]);
    jm_writer_close(writer);
    struct transcript read = decode(received.bytes, received.length);
    assert_true(read.dropped > 0 && read.warnings == 0);
    assert_int_equal(read.ticks + read.dropped, TICKS);
    jm_buffer_free(&read.text);
    jm_buffer_free(&received);
}

static void test_the_default_interval_stretches_and_a_given_one_holds(void **state)
{
    (void)state;
    assert_int_equal(jm_deadline_after(0, 3599007), 3600000);
    assert_int_equal(jm_deadline_after(0, 3600002), 3605000);
    assert_int_equal(jm_deadline_after(0, 21600001), 21610000);
    assert_int_equal(jm_deadline_after(100, 21600050), 21600100);
}

static void test_processes_are_sampled_more_rarely_as_the_interval_stretches(void **state)
{
    (void)state;
    assert_int_equal(jm_process_pause_ms(100), 10000);
    assert_int_equal(jm_process_pause_ms(1020), 10000);
    assert_int_equal(jm_process_pause_ms(4990), 75000);
    assert_int_equal(jm_process_pause_ms(JM_MAX_TIME_MS), 150000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_what_is_written_is_read_back),
        cmocka_unit_test(test_a_recording_cut_at_any_byte_reads_as_its_start),
        cmocka_unit_test(test_damage_in_the_middle_costs_its_tick_and_is_reported),
        cmocka_unit_test(test_unknown_records_columns_and_scales_are_taken_in_stride),
        cmocka_unit_test(test_a_stalled_disk_drops_whole_ticks_and_counts_them),
        cmocka_unit_test(test_the_default_interval_stretches_and_a_given_one_holds),
        cmocka_unit_test(test_processes_are_sampled_more_rarely_as_the_interval_stretches),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
