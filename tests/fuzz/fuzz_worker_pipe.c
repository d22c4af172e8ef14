/* What a GPU worker may send, on its way into a recording. A form feed starts another worker. */
#include <string.h>

#include "fuzz.h"
#include "monitor/gpu_reply.h"
#include "stream/encoder.h"

struct recorder {
    struct jm_sink sink;
    struct stream_check check;
    struct jm_state state;
    struct jm_encoder encoder;
    struct jm_buffer lines;
};

static void put(struct jm_sink *sink, const struct jm_record *record)
{
    struct recorder *recorder = JM_CONTAINER_OF(sink, struct recorder, sink);
    check_record(&recorder->check.sink, record);
    if (record->type == JM_RECORD_SAMPLE) {
        /* A worker has no say in the host's figures, and what it samples is declared. */
        const struct jm_sample *sample = record->sample;
        REQUIRE(sample->scope == JM_SCOPE_GPU || sample->scope == JM_SCOPE_GPU_PROCESS);
        REQUIRE(jm_state_gpu(&recorder->state, sample->gpu));
        REQUIRE(sample->scope == JM_SCOPE_GPU ||
                jm_state_process(&recorder->state, sample->process));
    }
    jm_state_apply(&recorder->state, record);
    recorder->lines.length = 0;
    jm_encode(&recorder->encoder, record, &recorder->lines);
    REQUIRE(!recorder->lines.failed);
}

/* A reply ends with an empty line, and each is a tick's. */
static void take_replies(struct jm_gpu_reply_reader *reader, char *text, size_t length,
                         int64_t *time_ms)
{
    bool understood = jm_gpu_reply_restart(reader);
    for (const char *end = text + length; understood && text < end; *time_ms += 1000) {
        const char *gap = memmem(text, (size_t)(end - text), "\n\n", 2);
        size_t reply_length = (size_t)((gap ? gap + 2 : end) - text);
        jm_emit(reader->out, JM_RECORD_TICK, time_ms);
        understood = jm_gpu_reply_read(reader, text, reply_length, *time_ms, gap != NULL);
        jm_emit(reader->out, JM_RECORD_TICK_END, NULL);
        text += reply_length;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const no_files[] = {NULL};
    static struct kernel_folder proc = {.names = no_files};
    struct recorder recorder = {.sink.put = put, .check.has_header = true};
    struct jm_process_table table = {0};
    struct jm_members members = {.target.kind = JM_TARGET_PID, .table = &table};
    struct jm_process_records records = {.sink = &recorder.sink};
    struct jm_gpu_pids pids = {.members = &members, .records = &records};
    struct jm_gpu_reply_reader reader;
    struct jm_error error;
    int64_t time_ms = 0;
    /* With an empty /proc, what happens does not depend on this machine's pids. */
    fill_kernel_folder(&proc, data, size);
    REQUIRE(jm_procfs_open(&table.procfs, proc.path, &error) == 0);
    struct jm_job_gpus gpus = {.visible.lists = {"1,GPU-a,MIG-b", "0,GPU-b"}};
    jm_gpu_reply_init(&reader, &gpus, &pids, &recorder.sink);
    char *text = text_of(data, size);
    for (char *at = text, *feed; at < text + size; at = feed + 1) {
        feed = memchr(at, '\f', (size_t)(text + size - at));
        feed = feed ? feed : text + size;
        take_replies(&reader, at, (size_t)(feed - at), &time_ms);
    }
    free(text);
    jm_gpu_reply_free(&reader);
    jm_gpu_pids_free(&pids);
    jm_table_close(&table);
    jm_state_free(&recorder.state);
    jm_encoder_free(&recorder.encoder);
    jm_buffer_free(&recorder.lines);
    return 0;
}
