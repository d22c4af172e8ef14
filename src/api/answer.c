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
    const struct jm_rolling *rolling;
    const struct jm_account *account;
    const struct jm_gpu_use *use;
    struct jobmeter_answer *answer;
    struct jobmeter_usage *usage;
};

#define FIELD(name) #name, offsetof(struct jobmeter_usage, name)

static const struct named_figure {
    const char *name;
    size_t offset;
    int device_metric; /* JM_NONE if it is not one of jm_device_figures */
} named_figures[] = {
    {FIELD(start_unix_s), JM_NONE},
    {FIELD(end_unix_s), JM_NONE},
    {FIELD(sampled_s), JM_NONE},
    {FIELD(energy_j), JM_NONE},
    {FIELD(sm_util_pct), JM_NONE},
    {FIELD(mem_util_pct), JM_NONE},
    {FIELD(peak_memory_bytes), JM_NONE},
    {FIELD(device_util_pct), JM_GPU_UTIL},
    {FIELD(device_mem_util_pct), JM_GPU_MEM_UTIL},
    {FIELD(sm_clock_mhz), JM_GPU_SM_CLOCK},
    {FIELD(mem_clock_mhz), JM_GPU_MEM_CLOCK},
    {FIELD(pcie_rx_bytes_per_s), JM_GPU_PCIE_RX},
    {FIELD(pcie_tx_bytes_per_s), JM_GPU_PCIE_TX},
    {FIELD(pcie_replays), JM_GPU_PCIE_REPLAYS},
    {FIELD(ecc_single_bit_errors), JM_GPU_ECC_SINGLE_BIT},
    {FIELD(ecc_double_bit_errors), JM_GPU_ECC_DOUBLE_BIT},
    {FIELD(power_violation_s), JM_GPU_POWER_VIOLATION},
    {FIELD(thermal_violation_s), JM_GPU_THERMAL_VIOLATION},
    {FIELD(reliability_violation_s), JM_GPU_RELIABILITY_VIOLATION},
    {FIELD(board_limit_violation_s), JM_GPU_BOARD_LIMIT_VIOLATION},
    {FIELD(low_utilization_violation_s), JM_GPU_LOW_UTILIZATION_VIOLATION},
    {FIELD(sync_boost_violation_s), JM_GPU_SYNC_BOOST_VIOLATION},
    {FIELD(xid_errors), JM_NONE},
};

static struct jobmeter_figure *field_of(struct jobmeter_usage *usage,
                                        const struct named_figure *named)
{
    return (void *)((char *)usage + named->offset);
}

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
    const struct jm_summary *summary = subject->rolling->summary;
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
    const struct jm_header *header = &subject->rolling->summary->state.header;
    const struct jm_gpu_use *use = subject->use;
    struct jobmeter_usage *usage = subject->usage;
    int64_t end_ms;
    /* The tick that finds a process gone still adds to its figures. */
    usage->running = !jm_use_end_ms(subject->account, use, &end_ms) ||
                     (use->active && subject->rolling->in_tick);
    usage->start_unix_s = figure(subject, unix_s(header, use->start_ms), undated, NULL);
    usage->end_unix_s = usage->running ? figure(subject, NAN, "it is still running", NULL)
                                       : figure(subject, unix_s(header, end_ms), undated, NULL);
    usage->sampled_s = figure(subject, use->time_ms / 1000, NULL, NULL);
}

static struct jobmeter_figure own_mean(const struct subject *subject, enum jm_metric metric)
{
    return figure(subject, jm_use_own_mean(subject->use, metric), reason(subject, metric, false),
                  NULL);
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

static bool is_of_board(enum jm_metric metric)
{
    for (size_t i = 0; i < JM_DEVICE_FIGURE_COUNT; i++)
        if (jm_device_figures[i].metric == metric)
            return jm_device_figures[i].of_board;
    return false;
}

static void fill_device_figures(const struct subject *subject)
{
    for (size_t i = 0; i < JM_COUNT_OF(named_figures); i++) {
        if (named_figures[i].device_metric == JM_NONE)
            continue;
        enum jm_metric metric = (enum jm_metric)named_figures[i].device_metric;
        struct jobmeter_figure *field = field_of(subject->usage, &named_figures[i]);
        *field = figure(subject, jm_use_device(subject->rolling->summary, subject->use, metric),
                        reason(subject, metric, is_of_board(metric)), NULL);
        field->of_device = true;
    }
}

static void fill_xids(const struct subject *subject)
{
    const struct jm_rolling *rolling = subject->rolling;
    const struct jm_summary *summary = rolling->summary;
    const struct jm_header *header = &summary->state.header;
    const struct jm_gpu_use *use = subject->use;
    struct jobmeter_usage *usage = subject->usage;
    struct jobmeter_xid xids[JM_MAX_EVENTS_OF_A_KIND];
    const struct jm_event *xid;
    for (size_t at = 0; (xid = jm_use_next_xid(summary, subject->account, use, &at));)
        xids[usage->xid_count++] = (struct jobmeter_xid){unix_s(header, xid->time_ms), xid->code};
    if (usage->xid_count > 0)
        usage->xids = keep(subject->answer, xids, usage->xid_count * sizeof *xids);
    bool some_lost = rolling->xids_lost && use->start_ms <= rolling->xids_lost_until_ms &&
                     (use->active || use->end_ms >= rolling->xids_lost_from_ms);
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
    const struct jm_gpu *gpu = &subject->rolling->summary->state.gpus.items[subject->use->gpu].info;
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

static void add_usages(struct jobmeter_answer *answer, const struct jm_rolling *rolling,
                       const struct jm_account *account)
{
    for (size_t i = 0; i < account->uses.count; i++) {
        struct jobmeter_usage *usage = JM_ARRAY_PUSH(&answer->usages);
        if (usage)
            fill(&(struct subject){rolling, account, &account->uses.items[i], answer, usage});
        else
            answer->out_of_memory = true;
    }
}

static int explain_absence(const struct jm_rolling *rolling, pid_t pid, char *message)
{
    if (*rolling->trouble.kind)
        return jm_api_fail(message, ESRCH, "process %d has not been seen on a GPU: %s", pid,
                           rolling->trouble.message);
    if (rolling->overflowed)
        return jm_api_fail(message, ESRCH,
                           "process %d has not been seen on a GPU, or ended before the last %d "
                           "that were; 'jobmeter report --pid' finds any in a recording",
                           pid, JM_MAX_ENDED_PROCESSES);
    bool forgets = rolling->keep_ms || rolling->keep_ticks;
    return jm_api_fail(message, ESRCH, "process %d has not been seen on a GPU%s", pid,
                       forgets ? ", or ended longer ago than processes are kept" : "");
}

int jm_answer_make(const struct jm_rolling *rolling, pid_t pid, struct jobmeter_answer **answer,
                   char *message)
{
    if (rolling->summary->state.out_of_room)
        return jm_api_fail(message, ENOMEM, "figures were lost for lack of memory or of room");
    struct jobmeter_answer *made = calloc(1, sizeof *made);
    const struct jm_account *account;
    for (size_t at = 0; made && (account = jm_rolling_next(rolling, &at));)
        if (account->info.pid == pid)
            add_usages(made, rolling, account);
    bool whole = made && !made->out_of_memory;
    if (whole && made->usages.count > 0) {
        *answer = made;
        return (int)made->usages.count;
    }
    jobmeter_answer_free(made);
    return whole ? explain_absence(rolling, pid, message)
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

const char *jobmeter_figure_name(int index)
{
    bool exists = index >= 0 && (size_t)index < JM_COUNT_OF(named_figures);
    return exists ? named_figures[index].name : NULL;
}

int jobmeter_answer_figure(const struct jobmeter_answer *answer, int index, const char *name,
                           struct jobmeter_figure *figure, char *message)
{
    if (!name || !figure)
        return jm_api_fail(message, EINVAL, "the name and the figure must not be NULL");
    struct jobmeter_usage usage = {.size = sizeof usage};
    int result = jobmeter_answer_get(answer, index, &usage, message);
    if (result < 0)
        return result;
    for (size_t i = 0; i < JM_COUNT_OF(named_figures); i++) {
        if (strcmp(named_figures[i].name, name) == 0) {
            *figure = *field_of(&usage, &named_figures[i]);
            return 0;
        }
    }
    return jm_api_fail(message, ENOENT, "there is no figure '%s'; jobmeter_figure_name lists them",
                       name);
}

static int compare_pids(const void *a, const void *b)
{
    return (*(const pid_t *)a > *(const pid_t *)b) - (*(const pid_t *)a < *(const pid_t *)b);
}

int jm_answer_pids(const struct jm_rolling *rolling, pid_t *pids, size_t room, char *message)
{
    size_t most = rolling->ended.count + rolling->summary->accounts.list.count;
    pid_t *all = calloc(most + 1, sizeof *all);
    if (!all)
        return jm_api_fail(message, ENOMEM, "out of memory");
    size_t count = 0, distinct = 0;
    const struct jm_account *account;
    for (size_t at = 0; (account = jm_rolling_next(rolling, &at));)
        if (account->uses.count > 0 && account->info.pid > 0)
            all[count++] = account->info.pid;
    qsort(all, count, sizeof *all, compare_pids);
    for (size_t i = 0; i < count; i++) {
        if (i > 0 && all[i] == all[i - 1])
            continue;
        if (distinct < room)
            pids[distinct] = all[i];
        distinct++;
    }
    free(all);
    return (int)distinct;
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
