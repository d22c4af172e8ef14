#include "api/answer.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/accounting.h"
#include "api/failure.h"

#define FIRST_USAGE_SIZE (offsetof(struct jobmeter_usage, xid_count) + sizeof(size_t))

struct jobmeter_answer {
    JM_ARRAY(struct jobmeter_usage) usages;
    JM_ARRAY(void *) blocks; /* what the usages point to */
    bool out_of_memory;
};

/* One process on one GPU, and where its figures go. */
struct subject {
    const struct jm_history *history;
    const struct jm_account *account;
    const struct jm_gpu_use *use;
    struct jobmeter_answer *answer;
    struct jobmeter_usage *usage;
};

#define FIELD(name) offsetof(struct jobmeter_usage, name)

/* Those that jm_device_figures gains later have no place until the header gives them one. */
static const size_t device_fields[JM_GPU_METRICS_END] = {
    [JM_GPU_UTIL] = FIELD(device_util_pct),
    [JM_GPU_MEM_UTIL] = FIELD(device_mem_util_pct),
    [JM_GPU_SM_CLOCK] = FIELD(sm_clock_mhz),
    [JM_GPU_MEM_CLOCK] = FIELD(mem_clock_mhz),
    [JM_GPU_PCIE_RX] = FIELD(pcie_rx_bytes_per_s),
    [JM_GPU_PCIE_TX] = FIELD(pcie_tx_bytes_per_s),
    [JM_GPU_PCIE_REPLAYS] = FIELD(pcie_replays),
    [JM_GPU_ECC_SINGLE_BIT] = FIELD(ecc_single_bit_errors),
    [JM_GPU_ECC_DOUBLE_BIT] = FIELD(ecc_double_bit_errors),
    [JM_GPU_POWER_VIOLATION] = FIELD(power_violation_s),
    [JM_GPU_THERMAL_VIOLATION] = FIELD(thermal_violation_s),
    [JM_GPU_RELIABILITY_VIOLATION] = FIELD(reliability_violation_s),
    [JM_GPU_BOARD_LIMIT_VIOLATION] = FIELD(board_limit_violation_s),
    [JM_GPU_LOW_UTILIZATION_VIOLATION] = FIELD(low_utilization_violation_s),
    [JM_GPU_SYNC_BOOST_VIOLATION] = FIELD(sync_boost_violation_s),
};

/* A copy that lives as long as the answer. */
static const void *keep(struct jobmeter_answer *answer, const void *bytes, size_t size)
{
    void **block = JM_ARRAY_PUSH(&answer->blocks);
    if (block && (*block = malloc(size)))
        return memcpy(*block, bytes, size);
    answer->out_of_memory = true;
    return NULL;
}

static const char *keep_text(struct jobmeter_answer *answer, const char *text)
{
    return text && *text ? keep(answer, text, strlen(text) + 1) : NULL;
}

/* `why_estimate` is NULL for a measurement. */
static struct jobmeter_figure figure(const struct subject *subject, double value,
                                     const char *why_missing, const char *why_estimate)
{
    bool present = !isnan(value);
    return (struct jobmeter_figure){
        .value = value,
        .note = keep_text(subject->answer, present ? why_estimate : why_missing),
        .present = present,
        .estimate = present && why_estimate};
}

static const char *reason(const struct subject *subject, enum jm_metric metric, bool of_board)
{
    const struct jm_summary *summary = subject->history->summary;
    int gpu = subject->use->gpu;
    return jm_notes_reason(&summary->notes, metric,
                           of_board ? jm_summary_board(summary, gpu) : gpu);
}

static double unix_s(const struct jm_header *header, int64_t time_ms)
{
    return header->start_kind == JM_START_ZONED
               ? ((double)header->start_unix_ms + (double)time_ms) / 1000
               : NAN;
}

static void fill_times(const struct subject *subject)
{
    static const char undated[] = "the recording does not say when it began";
    const struct jm_header *header = &subject->history->summary->state.header;
    const struct jm_gpu_use *use = subject->use;
    struct jobmeter_usage *usage = subject->usage;
    int64_t end_ms;
    /* The tick that finds a process gone still adds to its figures. */
    usage->running = !jm_use_end_ms(subject->account, use, &end_ms) ||
                     (use->active && subject->history->in_tick);
    usage->start_unix_s = figure(subject, unix_s(header, use->start_ms), undated, NULL);
    usage->end_unix_s = usage->running ? figure(subject, NAN, "it is still running", NULL)
                                       : figure(subject, unix_s(header, end_ms), undated, NULL);
    usage->sampled_s = figure(subject, use->time_ms / 1000, NULL, NULL);
}

static struct jobmeter_figure own_mean(const struct subject *subject, enum jm_metric metric)
{
    return figure(subject, jm_stats_mean(subject->use->stats, metric),
                  reason(subject, metric, false), NULL);
}

static void fill_own_figures(const struct subject *subject)
{
    const struct jm_gpu_use *use = subject->use;
    struct jobmeter_usage *usage = subject->usage;
    usage->energy_j =
        figure(subject, jm_use_energy_j(use), reason(subject, JM_GPU_ENERGY, true),
               use->shared ? "a share of the energy of a board that others could use too" : NULL);
    usage->sm_util_pct = own_mean(subject, JM_GPU_PROCESS_SM_UTIL);
    usage->mem_util_pct = own_mean(subject, JM_GPU_PROCESS_MEM_UTIL);
    usage->peak_memory_bytes = figure(
        subject, jm_use_peak_memory_bytes(use), reason(subject, JM_GPU_PROCESS_MEMORY, false),
        jm_use_peak_is_exact(use) ? NULL : "the highest sample; accounting mode gives the peak");
}

static void fill_device_figures(const struct subject *subject)
{
    for (size_t i = 0; i < JM_DEVICE_FIGURE_COUNT; i++) {
        enum jm_metric metric = jm_device_figures[i].metric;
        if (device_fields[metric] == 0)
            continue;
        struct jobmeter_figure *field = (void *)((char *)subject->usage + device_fields[metric]);
        *field = figure(subject, jm_use_device(subject->history->summary, subject->use, metric),
                        reason(subject, metric, jm_device_figures[i].of_board), NULL);
        field->of_device = true;
    }
}

static void fill_xids(const struct subject *subject)
{
    const struct jm_history *history = subject->history;
    const struct jm_summary *summary = history->summary;
    const struct jm_header *header = &summary->state.header;
    const struct jm_gpu_use *use = subject->use;
    struct jobmeter_usage *usage = subject->usage;
    struct jobmeter_xid xids[JM_MAX_EVENTS_OF_A_KIND];
    const struct jm_event *xid;
    for (size_t at = 0; (xid = jm_use_next_xid(summary, subject->account, use, &at));)
        xids[usage->xid_count++] = (struct jobmeter_xid){unix_s(header, xid->time_ms), xid->code};
    if (usage->xid_count > 0)
        usage->xids = keep(subject->answer, xids, usage->xid_count * sizeof *xids);
    bool some_lost = history->xids_lost && use->start_ms <= history->xids_lost_until_ms &&
                     (use->active || use->end_ms >= history->xids_lost_from_ms);
    bool reported = jm_use_sees_xids(summary, use);
    usage->xid_errors =
        figure(subject, reported ? (double)usage->xid_count : NAN,
               "the driver does not report them for this GPU",
               some_lost ? "at least these: the node had more than are kept" : NULL);
    usage->xid_errors.of_device = true;
}

static void fill(const struct subject *subject)
{
    const struct jm_process *process = &subject->account->info;
    const struct jm_gpu *gpu = &subject->history->summary->state.gpus.items[subject->use->gpu].info;
    struct jobmeter_usage *usage = subject->usage;
    usage->name = keep_text(subject->answer, process->name);
    usage->gpu_uuid = keep_text(subject->answer, gpu->uuid);
    usage->pid = process->pid;
    usage->gpu_index = gpu->index;
    usage->mig_index = gpu->mig;
    fill_times(subject);
    fill_own_figures(subject);
    fill_device_figures(subject);
    fill_xids(subject);
}

static void add_usages(struct jobmeter_answer *answer, const struct jm_history *history,
                       const struct jm_account *account)
{
    for (size_t i = 0; i < account->uses.count; i++) {
        struct jobmeter_usage *usage = JM_ARRAY_PUSH(&answer->usages);
        if (usage)
            fill(&(struct subject){history, account, &account->uses.items[i], answer, usage});
        else
            answer->out_of_memory = true;
    }
}

static int explain_absence(const struct jm_history *history, pid_t pid, char *message)
{
    if (*history->trouble.kind)
        return jm_api_fail(message, ESRCH, "process %d has not been seen on a GPU: %s", pid,
                           history->trouble.message);
    if (history->overflowed)
        return jm_api_fail(message, ESRCH,
                           "process %d has not been seen on a GPU, or ended before the last %d "
                           "that were; 'jobmeter report --pid' finds any in a recording",
                           pid, JM_MAX_ENDED_PROCESSES);
    bool forgets = history->keep_ms || history->keep_ticks;
    return jm_api_fail(message, ESRCH, "process %d has not been seen on a GPU%s", pid,
                       forgets ? ", or ended longer ago than processes are kept" : "");
}

int jm_answer_make(const struct jm_history *history, pid_t pid, struct jobmeter_answer **answer,
                   char *message)
{
    if (history->summary->state.out_of_room)
        return jm_api_fail(message, ENOMEM, "figures were lost for lack of memory or of room");
    struct jobmeter_answer *made = calloc(1, sizeof *made);
    const struct jm_account *account;
    for (size_t at = 0; made && (account = jm_history_next(history, &at));)
        if (account->info.pid == pid)
            add_usages(made, history, account);
    bool whole = made && !made->out_of_memory;
    if (whole && made->usages.count > 0) {
        *answer = made;
        return (int)made->usages.count;
    }
    jobmeter_answer_free(made);
    return whole ? explain_absence(history, pid, message)
                 : jm_api_fail(message, ENOMEM, "out of memory");
}

int jobmeter_answer_get(const struct jobmeter_answer *answer, int index,
                        struct jobmeter_usage *usage, char *message)
{
    if (!answer || !usage)
        return jm_api_fail(message, EINVAL, "the answer and the usage must not be NULL");
    size_t size = usage->size;
    if (size < FIRST_USAGE_SIZE)
        return jm_api_fail(message, EINVAL, "the usage's size is %zu; set it to its sizeof", size);
    if (index < 0 || (size_t)index >= answer->usages.count)
        return jm_api_fail(message, ENOENT, "there is no usage %d in an answer of %zu", index,
                           answer->usages.count);
    memset(usage, 0, size);
    memcpy(usage, &answer->usages.items[index], JM_MIN(size, sizeof *usage));
    usage->size = size;
    return 0;
}

void jobmeter_answer_free(struct jobmeter_answer *answer)
{
    if (!answer)
        return;
    for (size_t i = 0; i < answer->blocks.count; i++)
        free(answer->blocks.items[i]);
    free(answer->blocks.items);
    free(answer->usages.items);
    free(answer);
}
