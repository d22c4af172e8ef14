#include <string.h>

#include "base/text.h"
#include "fuzz.h"

void check_text(const char *text)
{
    char copy[JM_MAX_ARGUMENT_BYTES];
    JM_TEXT_SET(copy, text);
    REQUIRE(strcmp(copy, text) == 0);
}

void check_sample(const struct jm_sample *sample)
{
    REQUIRE(sample->scope < JM_SCOPE_COUNT);
    JM_FOR_EACH_METRIC (metric, sample->scope)
        REQUIRE(!jm_present(sample->values[metric]) ||
                jm_present(jm_value_raw(metric, sample->values[metric].raw)));
}

void check_record(struct jm_sink *sink, const struct jm_record *record)
{
    struct stream_check *check = JM_CONTAINER_OF(sink, struct stream_check, sink);
    REQUIRE(check->has_header == (record->type != JM_RECORD_HEADER));
    check->has_header = true;
    switch (record->type) {
    case JM_RECORD_TICK:
        REQUIRE(!check->in_tick);
        REQUIRE(*record->time_ms >= check->time_ms && *record->time_ms <= JM_MAX_TIME_MS);
        check->time_ms = *record->time_ms;
        check->in_tick = true;
        break;
    case JM_RECORD_STACKS:
        REQUIRE(check->in_tick && record->stacks->count > 0);
        break;
    case JM_RECORD_SAMPLE:
        REQUIRE(check->in_tick);
        check_sample(record->sample);
        break;
    case JM_RECORD_TICK_END:
        REQUIRE(check->in_tick);
        check->in_tick = false;
        break;
    case JM_RECORD_GPU:
        check_text(record->gpu->name);
        check_text(record->gpu->uuid);
        break;
    case JM_RECORD_PROCESS:
        check_text(record->process->name);
        check_text(record->process->command);
        break;
    case JM_RECORD_EVENT:
        check_text(record->event->message);
        break;
    default:
        break;
    }
}
