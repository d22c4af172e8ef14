#include "analysis/findings/standstill.h"

#include <stdlib.h>

/* It may be a wait for something that cannot be seen, so it must be long. */
static const double PASSING_HANG_S = 600;

/* A job that waits still runs timers and heartbeats. Only what it uses beyond these is progress. */
static const double WAITING_CORES = 0.25, WAITING_BYTES_PER_S = 20e3;
static const double PROGRESS_CPU_S = 0.5, PROGRESS_BYTES = 64e3;
/* CUDA spins on a core while it waits, and NCCL's proxy thread on another. */
static const double SPINNING_CORES = 2, VICTIM_CORES_MARGIN = 1.1;
/* Counts have stopped if they came in this many ticks, and then not for this many usual gaps. */
static const int STEADY_COUNT_TICKS = 5, STOPPED_COUNT_GAPS = 3;
/* A rank that ended longer before than this is no part of the standstill. */
static const double RECENTLY_S = 30;
/* A rank whose stack has not been read for this long may have gone on. */
static const double UNSEEN_S = 5;

enum {
    RESUMED_TICKS = 3
};

/* One tick of one node. */
struct scene {
    const struct jm_state *state;
    const struct jm_gpu_fold *gpus;
    const struct jm_stacks_fold *stacks;
    bool has_gpu_ranks;
    double time_s, seconds;
};

double jm_passing_hang_s(const struct jm_header *header)
{
    return header->hang_after_ms ? (double)header->hang_after_ms / 1000 : PASSING_HANG_S;
}

static const struct jm_tree_frame *frame_of(const struct scene *scene, const struct jm_rank *rank)
{
    return jm_tree_frame(&scene->state->calls, rank->frame);
}

/* Beside the ranks on GPUs, another script is a dashboard or a monitor, and goes on regardless. */
static bool takes_part(const struct scene *scene, const struct jm_rank *rank)
{
    return !scene->has_gpu_ranks || rank->gpu != JM_NONE || rank->distributed;
}

/* A rank that stays in a collective needs no history of its GPU to tell that this is no work. */
static bool spins(const struct scene *scene, int id)
{
    if (id == JM_NONE)
        return false;
    const struct jm_gpu_fold *gpu = &scene->gpus[id];
    if (gpu->stalls.open && gpu->stalls.moving_ticks == 0)
        return true;
    const struct jm_rank *rank = jm_rank_on_gpu(scene->stacks, id);
    if (!rank || rank->has_ended || rank->has_moved || !gpu->stalls.is_quiet)
        return false;
    return jm_is_in_sync(frame_of(scene, rank)) || (rank->distributed && gpu->stalls.lost_power);
}

static bool is_victim(const struct scene *scene, const struct jm_rank *rank)
{
    return jm_is_in_sync(frame_of(scene, rank)) || spins(scene, rank->gpu);
}

static bool is_jobs_gpu(const struct scene *scene, size_t id)
{
    const struct jm_gpu_state *gpu = &scene->state->gpus.items[id];
    return gpu->declared && gpu->info.in_job && !scene->gpus[id].has_instances;
}

static bool a_gpu_works(const struct scene *scene)
{
    for (size_t id = 0; id < scene->state->gpus.count; id++)
        if (is_jobs_gpu(scene, id) && scene->gpus[id].load.working && !spins(scene, (int)id))
            return true;
    return false;
}

/* A GPU that was at work when it was last read may still be. */
static bool is_all_seen(const struct scene *scene)
{
    for (size_t id = 0; id < scene->state->gpus.count; id++)
        if (is_jobs_gpu(scene, id) && isnan(scene->gpus[id].load.share) &&
            !scene->gpus[id].faults.lost && scene->gpus[id].timeline.working &&
            !spins(scene, (int)id))
            return false;
    return true;
}

/* These may rightly take any time, without a sign of life. So may a server's wait for requests. */
static bool may_take_long(const struct jm_tree_frame *frame)
{
    switch (frame ? frame->activity : JM_ACTIVITY_OTHER) {
    case JM_ACTIVITY_CHECKPOINT:
    case JM_ACTIVITY_LOAD:
    case JM_ACTIVITY_DOWNLOAD:
    case JM_ACTIVITY_COMPILE:
    case JM_ACTIVITY_IMPORT:
    case JM_ACTIVITY_SERVING:
        return !(frame->traits & JM_IN_COLLECTIVE);
    default:
        return false;
    }
}

static bool a_rank_goes_on(struct jm_standstills *standstills, const struct scene *scene)
{
    bool goes_on = false;
    for (size_t i = 0; i < scene->stacks->ranks.count; i++) {
        const struct jm_rank *rank = &scene->stacks->ranks.items[i];
        if (!takes_part(scene, rank))
            continue;
        if (rank->has_ended) {
            goes_on |= standstills->current.ticks > 0 &&
                       rank->last_seen_s > standstills->current.start_s + scene->seconds;
            continue;
        }
        bool is_patient = may_take_long(frame_of(scene, rank));
        bool gpu_works = rank->gpu != JM_NONE && scene->gpus[rank->gpu].load.working;
        if (is_patient || (!gpu_works && !is_victim(scene, rank) && rank->cores > WAITING_CORES))
            standstills->host_work_s = scene->time_s;
        bool is_unseen = scene->time_s - rank->last_seen_s > fmax(UNSEEN_S, 3 * scene->seconds);
        goes_on |= is_patient || is_unseen || (rank->tick.count > 0 && rank->has_moved);
    }
    return goes_on;
}

static double cores_of_waiting(const struct scene *scene)
{
    double cores = WAITING_CORES;
    for (size_t i = 0; i < scene->stacks->ranks.count; i++) {
        const struct jm_rank *rank = &scene->stacks->ranks.items[i];
        /* In the backward pass, with an idle GPU, a busy CPU may be doing the work itself. */
        const struct jm_tree_frame *frame = frame_of(scene, rank);
        bool only_waits = spins(scene, rank->gpu) || (frame && (frame->traits & JM_IN_COLLECTIVE));
        if (!rank->has_ended && only_waits)
            cores += VICTIM_CORES_MARGIN * rank->cores;
    }
    for (size_t id = 0; id < scene->state->gpus.count; id++)
        if (is_jobs_gpu(scene, id) && spins(scene, (int)id) &&
            !jm_rank_on_gpu(scene->stacks, (int)id))
            cores += SPINNING_CORES;
    return cores;
}

static bool host_works(struct jm_standstills *standstills, const struct scene *scene)
{
    const struct jm_reading *readings = scene->state->readings;
    double cores = jm_known_or(jm_tick_rate(readings, JM_JOB_CPU_TIME), 0);
    double bytes_per_s = jm_known_or(jm_tick_rate(readings, JM_JOB_READ), 0) +
                         jm_known_or(jm_tick_rate(readings, JM_JOB_WRITE), 0) +
                         jm_known_or(jm_tick_rate(readings, JM_JOB_DISK_READ), 0);
    standstills->spare_cpu_s =
        fmax(standstills->spare_cpu_s + (cores - cores_of_waiting(scene)) * scene->seconds, 0);
    standstills->spare_bytes =
        fmax(standstills->spare_bytes + (bytes_per_s - WAITING_BYTES_PER_S) * scene->seconds, 0);
    return standstills->spare_cpu_s > PROGRESS_CPU_S || standstills->spare_bytes > PROGRESS_BYTES;
}

static bool waits_for_something(const struct scene *scene, const struct jm_rank *rank)
{
    const struct jm_tree_frame *frame = frame_of(scene, rank);
    return is_victim(scene, rank) || rank->is_blocked ||
           (frame && (frame->activity == JM_ACTIVITY_DATA || (frame->traits & JM_WAITS_FOR_POOL)));
}

static void note_waiter(struct jm_standstill *standstill, const struct scene *scene,
                        const struct jm_rank *rank)
{
    bool left_just_before = rank->distributed && rank->number != JM_NONE &&
                            rank->last_seen_s > standstill->start_s - RECENTLY_S;
    if (!takes_part(scene, rank) || (rank->has_ended && !left_just_before))
        return;
    struct jm_waiter *waiter = JM_ARRAY_PUSH(&standstill->waiters);
    if (!waiter)
        return;
    const struct jm_tree_frame *frame = frame_of(scene, rank);
    bool worker_is_stuck = frame && (frame->traits & JM_WAITS_FOR_WORKERS) &&
                           rank->worker_seen_s > standstill->start_s;
    *waiter = (struct jm_waiter){.pid = rank->pid,
                                 .number = rank->number,
                                 .gpu = rank->gpu,
                                 .frame = rank->has_ended ? rank->placed_frame : rank->frame,
                                 .worker_frame = worker_is_stuck ? rank->worker_frame : 0,
                                 .worker_pid = worker_is_stuck ? rank->worker_pid : 0,
                                 .is_victim = !rank->has_ended && is_victim(scene, rank),

                                 .has_ended = rank->has_ended};
    standstill->waits_for_something |= !rank->has_ended && waits_for_something(scene, rank);
}

static void extend(struct jm_standstill *standstill, const struct scene *scene)
{
    standstill->ticks++;
    standstill->end_s = scene->time_s;
    standstill->waits_for_something = standstill->counts_stopped = false;
    standstill->waiters.count = 0;
    for (size_t i = 0; i < scene->stacks->ranks.count; i++)
        note_waiter(standstill, scene, &scene->stacks->ranks.items[i]);
    for (size_t id = 0; id < standstill->gpus.count; id++)
        standstill->gpus.items[id].after = scene->gpus[id].timeline.whole;
}

static bool matters_more(const struct jm_standstill *latest, const struct jm_standstill *past,
                         const struct jm_header *header)
{
    bool past_was_hang =
        past->waits_for_something && jm_standstill_seconds(past) >= jm_passing_hang_s(header);
    if (past_was_hang && !latest->waits_for_something)
        return false;
    /* With more nodes, another may have waited for this one, and then it was a hang. */
    bool past_was_harmless = !past->waits_for_something && header->node_count <= 1;
    if (past_was_harmless && latest->waits_for_something)
        return true;
    return jm_standstill_seconds(latest) > jm_standstill_seconds(past) ||
           (past->work_followed && !past_was_hang);
}

static void start_anew(struct jm_standstills *standstills, const struct scene *scene)
{
    struct jm_standstill *current = &standstills->current;
    if (current->ticks > 0 && matters_more(current, &standstills->past, &scene->state->header)) {
        struct jm_standstill spare = standstills->past;
        standstills->past = *current;
        *current = spare;
        standstills->working_ticks = 0;
    }
    current->start_s = current->end_s = scene->time_s;
    current->ticks = 0;
    current->waits_for_something = current->work_followed = false;
    standstills->spare_cpu_s = standstills->spare_bytes = 0;
    if (!JM_ARRAY_EXTEND(&current->gpus, scene->state->gpus.count))
        return;
    for (size_t id = 0; id < current->gpus.count; id++)
        current->gpus.items[id].before = scene->gpus[id].timeline.whole;
}

static bool counts_go_on(struct jm_standstills *standstills, const struct jm_state *state,
                         double now_s)
{
    bool counted = false;
    for (size_t i = 0; i < state->marks.count; i++) {
        const struct jm_mark_state *mark = &state->marks.items[i];
        counted |= mark->info.kind == JM_MARK_COUNT && mark->rise > 0;
    }
    if (!counted)
        return false;
    for (size_t i = 0; i < state->marks.count; i++)
        if (state->marks.items[i].changed && standstills->counting_ticks_in[i] < STEADY_COUNT_TICKS)
            standstills->counting_ticks_in[i]++;
    if (standstills->counting_ticks++ > 0)
        standstills->longest_count_gap_s =
            fmax(standstills->longest_count_gap_s, now_s - standstills->counted_s);
    standstills->counted_s = standstills->host_work_s = now_s;
    return true;
}

static bool is_in_phase_without_counts(const struct jm_standstills *standstills,
                                       const struct jm_state *state)
{
    for (size_t i = 0; i < state->marks.count; i++) {
        const struct jm_mark_state *mark = &state->marks.items[i];
        if (mark->info.kind == JM_MARK_PHASE && mark->changed &&
            standstills->counting_ticks_in[i] < STEADY_COUNT_TICKS)
            return true;
    }
    return false;
}

/*
 * A wait in a phase that goes without counts is planned, so a later standstill leaves it out.
 * A standstill that the stacks show goes on, whatever phases other processes go through.
 */
static bool planned_wait_has_ended(struct jm_standstills *standstills, const struct jm_state *state,
                                   double now_s)
{
    bool was_in_phase = standstills->in_phase_without_counts;
    standstills->in_phase_without_counts = is_in_phase_without_counts(standstills, state);
    if (!was_in_phase || standstills->in_phase_without_counts)
        return false;
    standstills->left_phase_s = now_s;
    return !standstills->current.waits_for_something;
}

/* Counts that came steadily have stopped, and the job is in no phase that goes without them. */
static bool counts_have_stopped(const struct jm_standstills *standstills, double now_s)
{
    double silent_s = now_s - fmax(standstills->counted_s, standstills->left_phase_s);
    return !standstills->in_phase_without_counts &&
           standstills->counting_ticks >= STEADY_COUNT_TICKS &&
           silent_s > STOPPED_COUNT_GAPS * standstills->longest_count_gap_s;
}

void jm_standstills_add_tick(struct jm_standstills *standstills, const struct jm_state *state,
                             const struct jm_gpu_fold *gpus, const struct jm_stacks_fold *stacks,
                             double seconds)
{
    struct scene scene = {state, gpus, stacks, false, (double)state->time_ms / 1000, seconds};
    for (size_t i = 0; i < stacks->ranks.count; i++)
        scene.has_gpu_ranks |=
            stacks->ranks.items[i].gpu != JM_NONE && !stacks->ranks.items[i].has_ended;

    bool gpu_works = a_gpu_works(&scene);
    bool rank_goes_on = a_rank_goes_on(standstills, &scene);
    bool counts_rise = counts_go_on(standstills, state, scene.time_s);
    bool wait_ended = planned_wait_has_ended(standstills, state, scene.time_s);
    if (gpu_works || rank_goes_on || counts_rise || wait_ended || !is_all_seen(&scene) ||
        host_works(standstills, &scene))
        start_anew(standstills, &scene);
    else
        extend(&standstills->current, &scene);
    if (standstills->current.ticks > 0 && counts_have_stopped(standstills, scene.time_s))
        standstills->current.waits_for_something = standstills->current.counts_stopped = true;
    if (gpu_works && !standstills->past.work_followed)
        standstills->past.work_followed = ++standstills->working_ticks >= RESUMED_TICKS;
}

static void free_standstill(struct jm_standstill *standstill)
{
    free(standstill->waiters.items);
    free(standstill->gpus.items);
}

void jm_standstills_free(struct jm_standstills *standstills)
{
    free_standstill(&standstills->current);
    free_standstill(&standstills->past);
}
