#include "top/replay/gate.h"

#include <stdlib.h>
#include <string.h>

static const size_t body_sizes[] = {
    [JM_RECORD_HEADER] = sizeof(struct jm_header),
    [JM_RECORD_LIMITS] = sizeof(struct jm_limits),
    [JM_RECORD_GPU] = sizeof(struct jm_gpu),
    [JM_RECORD_PROCESS] = sizeof(struct jm_process),
    [JM_RECORD_PROCESS_END] = sizeof(struct jm_process_end),
    [JM_RECORD_EVENT] = sizeof(struct jm_event),
    [JM_RECORD_MISSING] = sizeof(struct jm_note),
    [JM_RECORD_SOURCE] = sizeof(struct jm_note),
    [JM_RECORD_KERNEL] = sizeof(struct jm_kernel),
    [JM_RECORD_END] = sizeof(struct jm_end),
    [JM_RECORD_TICK] = sizeof(int64_t),
    [JM_RECORD_SAMPLE] = sizeof(struct jm_sample),
    [JM_RECORD_TICK_END] = 0,
};

static bool is_too_late(const struct jm_gate *gate, const struct jm_record *record)
{
    return record->type == JM_RECORD_TICK && gate->passed_a_tick &&
           *record->time_ms > gate->limit_ms;
}

static void pass(struct jm_gate *gate, const struct jm_record *record)
{
    gate->passed_a_tick |= record->type == JM_RECORD_TICK;
    gate->next->put(gate->next, record);
}

static void hold(struct jm_gate *gate, const struct jm_record *record)
{
    size_t size = body_sizes[record->type];
    void *body = size ? malloc(size) : NULL;
    struct jm_record *copy = body || !size ? JM_ARRAY_PUSH(&gate->held) : NULL;
    if (!copy) {
        free(body);
        gate->out_of_room = true;
        return;
    }
    *copy = (struct jm_record){record->type, {size ? memcpy(body, record->body, size) : NULL}};
}

static void put(struct jm_sink *sink, const struct jm_record *record)
{
    struct jm_gate *gate = JM_CONTAINER_OF(sink, struct jm_gate, sink);
    if (jm_gate_is_shut(gate) || is_too_late(gate, record))
        hold(gate, record);
    else
        pass(gate, record);
}

void jm_gate_start(struct jm_gate *gate, struct jm_sink *next)
{
    *gate = (struct jm_gate){.sink.put = put, .next = next};
}

void jm_gate_move(struct jm_gate *gate, int64_t limit_ms)
{
    gate->limit_ms = limit_ms;
    struct jm_record *held = gate->held.items;
    size_t passed = 0;
    for (; passed < gate->held.count && !is_too_late(gate, &held[passed]); passed++) {
        pass(gate, &held[passed]);
        free((void *)held[passed].body);
    }
    gate->held.count -= passed;
    if (passed)
        memmove(held, held + passed, gate->held.count * sizeof *held);
}

void jm_gate_free(struct jm_gate *gate)
{
    for (size_t i = 0; i < gate->held.count; i++)
        free((void *)gate->held.items[i].body);
    free(gate->held.items);
    *gate = (struct jm_gate){0};
}
