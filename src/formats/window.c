#include "formats/window.h"

#include <stdlib.h>
#include <string.h>

#include "base/quantity.h"
#include "formats/rebase.h"
#include "model/time_text.h"

enum {
    MOST_HELD_EVENTS = 256
};

/* A MISSING or SOURCE record from before the window, which may still hold inside it. */
struct held_note {
    enum jm_record_type type;
    struct jm_note note;
};

enum phase {
    BEFORE,
    FIRST_TICK, /* it is only folded, and sent whole at its end */
    INSIDE,
    PAST
};

struct jm_window {
    struct jm_sink sink;
    struct jm_sink *out;
    struct jm_span span;
    int64_t from_ms, to_ms;
    enum phase phase;
    bool opened;
    int64_t start_ms, time_ms; /* of the first and the latest tick inside */
    bool failed;
    struct jm_error error;

    struct jm_state state; /* up to the first tick inside */
    JM_ARRAY(struct held_note *) notes;
    struct jm_map notes_by_subject;
    JM_ARRAY(struct jm_event) events;

    struct jm_rebase job[JM_JOB_METRICS_END];
    JM_ARRAY(struct jm_rebase *) rebases;
    struct jm_map rebases_by_process; /* of the processes that ran at the first tick */
    struct jm_sample sample;
};

static void run_out_of_memory(struct jm_window *window)
{
    window->failed = true;
    jm_fail(&window->error, "out of memory");
}

static void hold_note(struct jm_window *window, const struct jm_record *record)
{
    const struct jm_note *note = record->note;
    if (note->gpu < JM_NONE || note->gpu >= JM_MAX_GPUS)
        return;
    int64_t subject =
        (note->gpu * JM_METRIC_COUNT + (int)note->metric) * 2 + (record->type == JM_RECORD_SOURCE);
    struct held_note *held = jm_map_get(&window->notes_by_subject, subject);
    if (!held) {
        struct held_note **slot = JM_ARRAY_PUSH(&window->notes);
        held = slot ? *slot = calloc(1, sizeof *held) : NULL;
        if (!held || !jm_map_put(&window->notes_by_subject, subject, held)) {
            run_out_of_memory(window);
            return;
        }
    }
    *held = (struct held_note){record->type, *note};
}

/* Some events are no moment in the job, but explain all that follows. */
static bool outlasts_its_time(const struct jm_event *event)
{
    return !strcmp(event->kind, JM_EVENT_WARNING) || !strcmp(event->kind, JM_EVENT_NO_GPU) ||
           !strcmp(event->kind, JM_EVENT_COUNTERS);
}

static void hold_event(struct jm_window *window, const struct jm_event *event)
{
    if ((event->time_ms < window->from_ms && !outlasts_its_time(event)) ||
        window->events.count >= MOST_HELD_EVENTS)
        return;
    struct jm_event *held = JM_ARRAY_PUSH(&window->events);
    if (held)
        *held = *event;
    else
        run_out_of_memory(window);
}

static void send_event(struct jm_window *window, struct jm_event event)
{
    if (event.time_ms > window->to_ms && !outlasts_its_time(&event))
        return;
    event.time_ms = event.time_ms > window->to_ms ? window->time_ms : event.time_ms;
    event.time_ms = JM_MAX(event.time_ms, window->start_ms) - window->start_ms;
    jm_emit(window->out, JM_RECORD_EVENT, &event);
}

/* What a part of a job used is no ground for advice on what the whole should ask for. */
static void send_limits(struct jm_window *window, struct jm_limits limits)
{
    if (limits.deadline_ms > 0)
        limits.deadline_ms = JM_MAX(limits.deadline_ms - window->start_ms, 1);
    limits.time_limit_s = 0;
    limits.requested = false;
    jm_emit(window->out, JM_RECORD_LIMITS, &limits);
}

static void send_process(struct jm_window *window, struct jm_process process)
{
    process.start_ms = JM_MAX(process.start_ms, -JM_MAX_TIME_MS) - window->start_ms;
    jm_emit(window->out, JM_RECORD_PROCESS, &process);
}

static void send_sample(struct jm_window *window, struct jm_sample *sample)
{
    struct jm_rebase *rebase = sample->scope == JM_SCOPE_JOB ? window->job
                               : sample->scope == JM_SCOPE_PROCESS
                                   ? jm_map_get(&window->rebases_by_process, sample->process)
                                   : NULL;
    bool is_cut = window->state.ticks > 1;
    if (is_cut && rebase)
        jm_rebase_sample(rebase, sample, window->time_ms - window->start_ms,
                         window->state.header.target == JM_TARGET_LOG);
    if (is_cut && jm_map_get(&window->rebases_by_process, sample->process) &&
        sample->scope == JM_SCOPE_GPU_PROCESS)
        sample->values[JM_GPU_PROCESS_PEAK_MEMORY] = (struct jm_value){0};
    jm_emit(window->out, JM_RECORD_SAMPLE, sample);
}

static void send_readings(struct jm_window *window, const struct jm_reading *readings,
                          enum jm_scope scope, int gpu, int process)
{
    bool has_any = scope == JM_SCOPE_GPU;
    jm_sample_start(&window->sample, scope, gpu, process);
    JM_FOR_EACH_METRIC (metric, scope) {
        window->sample.values[metric] = readings[metric].value;
        has_any |= jm_present(readings[metric].value);
    }
    if (has_any)
        send_sample(window, &window->sample);
}

static void send_header(struct jm_window *window)
{
    const struct jm_state *state = &window->state;
    struct jm_header header = state->header;
    if (state->ticks > 1) {
        double cores = 0;
        bool known = jm_reading_number(state->readings, JM_JOB_CPU_TIME, &cores);
        header.first_cpu_permille =
            (struct jm_value){(int64_t)(cores * 1000 + 0.5), known ? JM_OK : JM_ABSENT};
        /* A step that is far longer is a gap, not a stretched interval. */
        if (state->step_ms > header.interval_ms && state->step_ms <= 11 * header.interval_ms)
            header.interval_ms = state->step_ms;
    }
    header.start_unix_ms += window->start_ms;
    jm_emit(window->out, JM_RECORD_HEADER, &header);
    send_limits(window, state->limits);
}

static void send_standing_records(struct jm_window *window)
{
    const struct jm_state *state = &window->state;
    for (size_t id = 0; id < state->gpus.count; id++)
        if (state->gpus.items[id].declared)
            jm_emit(window->out, JM_RECORD_GPU, &state->gpus.items[id].info);
    for (size_t i = 0; i < state->processes.count; i++)
        send_process(window, state->processes.items[i]->info);
    for (size_t i = 0; i < window->notes.count; i++)
        jm_emit(window->out, window->notes.items[i]->type, &window->notes.items[i]->note);
    for (size_t i = 0; i < window->events.count; i++)
        send_event(window, window->events.items[i]);
}

static bool start_rebasing(struct jm_window *window)
{
    const struct jm_state *state = &window->state;
    jm_rebase_start(window->job, state->readings, JM_SCOPE_JOB, window->start_ms);
    for (size_t i = 0; i < state->processes.count; i++) {
        const struct jm_process_state *process = state->processes.items[i];
        struct jm_rebase **slot = JM_ARRAY_PUSH(&window->rebases);
        if (!slot || !(*slot = calloc(JM_PROCESS_METRICS_END, sizeof **slot)) ||
            !jm_map_put(&window->rebases_by_process, process->info.id, *slot))
            return false;
        jm_rebase_start(*slot, process->readings, JM_SCOPE_PROCESS, window->start_ms);
    }
    return true;
}

static void send_first_gpu_samples(struct jm_window *window, const struct jm_gpu_state *gpu)
{
    if (gpu->sampled)
        send_readings(window, gpu->readings, JM_SCOPE_GPU, gpu->info.id, JM_NONE);
    for (size_t i = 0; i < gpu->users.count; i++) {
        const struct jm_gpu_user *user = &gpu->users.items[i];
        jm_sample_start(&window->sample, JM_SCOPE_GPU_PROCESS, gpu->info.id,
                        user->process->info.id);
        memcpy(window->sample.values, user->values, sizeof user->values);
        send_sample(window, &window->sample);
    }
}

/* Sends the state as the start of a stream. */
static void open_window(struct jm_window *window)
{
    const struct jm_state *state = &window->state;
    window->time_ms = state->time_ms;
    window->start_ms = state->ticks > 1 ? state->time_ms : 0;
    if (state->out_of_room || !start_rebasing(window)) {
        run_out_of_memory(window);
        return;
    }
    window->opened = true;
    window->phase = INSIDE;
    send_header(window);
    send_standing_records(window);
    jm_emit(window->out, JM_RECORD_TICK, &(int64_t){window->time_ms - window->start_ms});
    for (size_t id = 0; id < state->gpus.count; id++)
        send_first_gpu_samples(window, &state->gpus.items[id]);
    send_readings(window, state->readings, JM_SCOPE_NODE, JM_NONE, JM_NONE);
    send_readings(window, state->readings, JM_SCOPE_JOB, JM_NONE, JM_NONE);
    for (size_t i = 0; i < state->processes.count; i++) {
        const struct jm_process_state *process = state->processes.items[i];
        send_readings(window, process->readings, JM_SCOPE_PROCESS, JM_NONE, process->info.id);
        if (process->ended)
            jm_emit(window->out, JM_RECORD_PROCESS_END,
                    &(struct jm_process_end){process->info.id, window->time_ms - window->start_ms});
    }
    jm_emit(window->out, JM_RECORD_TICK_END, NULL);
}

static void put_before(struct jm_window *window, const struct jm_record *record)
{
    jm_state_apply(&window->state, record);
    if (record->type == JM_RECORD_HEADER)
        window->failed = jm_span_resolve(&window->span, record->header, &window->from_ms,
                                         &window->to_ms, &window->error) != 0;
    else if (record->type == JM_RECORD_MISSING || record->type == JM_RECORD_SOURCE)
        hold_note(window, record);
    else if (record->type == JM_RECORD_EVENT)
        hold_event(window, record->event);
    else if (record->type == JM_RECORD_TICK && *record->time_ms >= window->from_ms)
        window->phase = *record->time_ms > window->to_ms ? PAST : FIRST_TICK;
    else if (record->type == JM_RECORD_TICK_END && window->phase == FIRST_TICK)
        open_window(window);
}

static void send_end(struct jm_window *window, struct jm_end end)
{
    if (window->phase == PAST || end.time_ms > window->to_ms) {
        window->phase = PAST;
        return;
    }
    end.time_ms = JM_MAX(end.time_ms, window->time_ms) - window->start_ms;
    jm_emit(window->out, JM_RECORD_END, &end);
}

static void put_inside(struct jm_window *window, const struct jm_record *record)
{
    switch (record->type) {
    case JM_RECORD_TICK:
        if (*record->time_ms > window->to_ms) {
            window->phase = PAST;
            break;
        }
        window->time_ms = *record->time_ms;
        jm_emit(window->out, JM_RECORD_TICK, &(int64_t){window->time_ms - window->start_ms});
        break;
    case JM_RECORD_SAMPLE:
        window->sample = *record->sample;
        send_sample(window, &window->sample);
        break;
    case JM_RECORD_LIMITS:
        send_limits(window, *record->limits);
        break;
    case JM_RECORD_PROCESS:
        send_process(window, *record->process);
        break;
    case JM_RECORD_PROCESS_END:
        jm_emit(window->out, JM_RECORD_PROCESS_END,
                &(struct jm_process_end){record->process_end->id,
                                         JM_MAX(record->process_end->time_ms, window->start_ms) -
                                             window->start_ms});
        break;
    case JM_RECORD_EVENT:
        send_event(window, *record->event);
        break;
    case JM_RECORD_END:
        send_end(window, *record->end);
        break;
    default:
        window->out->put(window->out, record);
    }
}

static void put(struct jm_sink *sink, const struct jm_record *record)
{
    struct jm_window *window = JM_CONTAINER_OF(sink, struct jm_window, sink);
    if (window->failed)
        return;
    if (window->phase == INSIDE)
        put_inside(window, record);
    else if (window->phase != PAST)
        put_before(window, record);
    else if (window->opened && record->type == JM_RECORD_EVENT)
        send_event(window, *record->event);
}

struct jm_window *jm_window_open(const struct jm_span *span, struct jm_sink *out)
{
    struct jm_window *window = calloc(1, sizeof *window);
    if (window) {
        window->sink.put = put;
        window->out = out;
        window->span = *span;
    }
    return window;
}

void jm_window_close(struct jm_window *window)
{
    if (!window)
        return;
    for (size_t i = 0; i < window->notes.count; i++)
        free(window->notes.items[i]);
    for (size_t i = 0; i < window->rebases.count; i++)
        free(window->rebases.items[i]);
    free(window->notes.items);
    free(window->rebases.items);
    free(window->events.items);
    jm_map_free(&window->notes_by_subject);
    jm_map_free(&window->rebases_by_process);
    jm_state_free(&window->state);
    free(window);
}

struct jm_sink *jm_window_sink(struct jm_window *window)
{
    return &window->sink;
}

bool jm_window_is_past(const struct jm_window *window)
{
    return window->failed || window->phase == PAST;
}

static int refuse_as_empty(const struct jm_window *window, struct jm_error *error)
{
    const struct jm_state *state = &window->state;
    struct jm_time_text start = jm_time_text(&state->header, 0, JM_TIME_ISO);
    jm_fail(error, "no sample lies in the window of --from and --to");
    return jm_hint(error, "It starts%s%s%s %s %s in.", *start.text ? " at " : "", start.text,
                   *start.text ? "," : " at 0,",
                   window->phase == PAST ? "and its first sample after the window is"
                                         : "and its last sample is",
                   jm_duration_text((double)state->time_ms / 1000).text);
}

int jm_window_finish(struct jm_window *window, struct jm_error *error)
{
    if (window->failed) {
        *error = window->error;
        return -1;
    }
    if (!window->opened)
        return refuse_as_empty(window, error);
    if (window->phase == PAST)
        jm_emit(
            window->out, JM_RECORD_END,
            &(struct jm_end){window->time_ms - window->start_ms, JM_END_STOPPED, JM_NONE, JM_NONE});
    return 0;
}
