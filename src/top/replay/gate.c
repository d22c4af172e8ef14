#include "top/replay/gate.h"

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

static void put(struct jm_sink *sink, const struct jm_record *record)
{
    struct jm_gate *gate = JM_CONTAINER_OF(sink, struct jm_gate, sink);
    bool must_wait = jm_gate_is_shut(gate) || is_too_late(gate, record);
    if (!must_wait)
        pass(gate, record);
    else if (!jm_record_queue_add(&gate->held, record))
        gate->out_of_room = true;
}

void jm_gate_start(struct jm_gate *gate, struct jm_sink *next)
{
    *gate = (struct jm_gate){.sink.put = put, .next = next};
}

void jm_gate_move(struct jm_gate *gate, int64_t limit_ms)
{
    gate->limit_ms = limit_ms;
    const struct jm_record *held = gate->held.records.items;
    size_t passed = 0;
    while (passed < gate->held.records.count && !is_too_late(gate, &held[passed]))
        pass(gate, &held[passed++]);
    jm_record_queue_drop(&gate->held, passed);
}

void jm_gate_free(struct jm_gate *gate)
{
    jm_record_queue_free(&gate->held);
    *gate = (struct jm_gate){0};
}
