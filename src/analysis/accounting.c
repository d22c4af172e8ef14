#include "analysis/accounting.h"

#include <math.h>
#include <string.h>

#include "analysis/tensor.h"

const struct jm_device_figure jm_device_figures[JM_DEVICE_FIGURE_COUNT] = {
    {JM_GPU_UTIL, false, "Utilisation"},
    {JM_GPU_MEM_UTIL, false, "Memory traffic"},
    {JM_GPU_SM_CLOCK, true, "SM clock"},
    {JM_GPU_MEM_CLOCK, true, "Memory clock"},
    {JM_GPU_PCIE_RX, true, "PCIe to the GPU"},
    {JM_GPU_PCIE_TX, true, "PCIe from the GPU"},
    {JM_GPU_PCIE_REPLAYS, true, "PCIe replays"},
    {JM_GPU_ECC_SINGLE_BIT, true, "ECC single-bit"},
    {JM_GPU_ECC_DOUBLE_BIT, true, "ECC double-bit"},
    {JM_GPU_POWER_VIOLATION, true, "Slowed by power"},
    {JM_GPU_THERMAL_VIOLATION, true, "Slowed by heat"},
    {JM_GPU_RELIABILITY_VIOLATION, true, "Slowed by reliability"},
    {JM_GPU_BOARD_LIMIT_VIOLATION, true, "Slowed by board limit"},
    {JM_GPU_LOW_UTILIZATION_VIOLATION, true, "Slowed by low use"},
    {JM_GPU_SYNC_BOOST_VIOLATION, true, "Slowed by sync boost"},
};

static int device_of(const struct jm_summary *summary, const struct jm_gpu_use *use, size_t figure)
{
    return jm_device_figures[figure].of_board ? jm_summary_board(summary, use->gpu) : use->gpu;
}

static struct jm_device_span running_sums(const struct jm_summary *summary,
                                          const struct jm_gpu_use *use, size_t figure)
{
    const struct jm_gpu_summary *device = &summary->gpus.items[device_of(summary, use, figure)];
    const struct jm_stat *stat = &device->stats[jm_device_figures[figure].metric];
    return (struct jm_device_span){stat->sum, stat->weight_ms};
}

static void add_running_sums(const struct jm_summary *summary, struct jm_gpu_use *use, int sign)
{
    for (size_t i = 0; i < JM_DEVICE_FIGURE_COUNT; i++) {
        struct jm_device_span sums = running_sums(summary, use, i);
        use->device[i].sum += sign * sums.sum;
        use->device[i].weight_ms += sign * sums.weight_ms;
    }
}

/* The errors that end a process show in the first reading without it, so those rises count. */
static void add_last_rises(const struct jm_summary *summary, struct jm_gpu_use *use)
{
    for (size_t i = 0; i < JM_DEVICE_FIGURE_COUNT; i++) {
        const struct jm_gpu_state *device = &summary->state.gpus.items[device_of(summary, use, i)];
        const struct jm_reading *reading = &device->readings[jm_device_figures[i].metric];
        if (!jm_present(reading->rise))
            continue;
        use->device[i].sum += (double)reading->rise.raw;
        use->device[i].weight_ms += (double)reading->rise_ms;
    }
}

static struct jm_gpu_use *add_use(struct jm_summary *summary, struct jm_account *account, int gpu)
{
    struct jm_gpu_use *use = JM_ARRAY_PUSH(&account->uses);
    if (!use)
        return NULL;
    int64_t since_ms = summary->state.time_ms - (int64_t)summary->weight_ms;
    use->gpu = gpu;
    use->start_ms =
        JM_MAX(JM_MAX(since_ms, 0), JM_MIN(account->info.start_ms, summary->state.time_ms));
    summary->accounts.gpu_users_of_job += account->uses.count == 1 && account->info.in_job;
    return use;
}

/* The user's use of that GPU, made active. NULL when it was met before in this tick. */
static struct jm_gpu_use *meet(struct jm_summary *summary, int gpu, const struct jm_gpu_user *user)
{
    struct jm_gpu_summary *device = &summary->gpus.items[gpu];
    struct jm_account *account = jm_account_of(&summary->accounts, user->process->info.id);
    struct jm_gpu_use *use = account ? jm_account_use(account, gpu) : NULL;
    if (account && !use)
        use = add_use(summary, account, gpu);
    if (!use || (!use->active && !JM_ARRAY_EXTEND(&device->users, device->users.count + 1))) {
        summary->state.out_of_room = true;
        return NULL;
    }
    if (use->tick == summary->state.ticks)
        return NULL;
    if (!use->active) {
        device->users.items[device->users.count - 1] = account;
        add_running_sums(summary, use, -1);
    }
    use->active = true;
    use->tick = summary->state.ticks;
    return use;
}

/* Returns whether anyone left. While the GPU is not read, only a process's end shows that. */
static bool see_off(struct jm_summary *summary, int gpu)
{
    struct jm_gpu_summary *device = &summary->gpus.items[gpu];
    bool sampled = summary->state.gpus.items[gpu].sampled;
    size_t count = device->users.count;
    device->users.count = 0;
    for (size_t i = 0; i < count; i++) {
        struct jm_account *account = device->users.items[i];
        struct jm_gpu_use *use = jm_account_use(account, gpu);
        if (use->tick == summary->state.ticks || (!sampled && !account->ended)) {
            device->users.items[device->users.count++] = account;
            continue;
        }
        add_running_sums(summary, use, 1);
        add_last_rises(summary, use);
        use->active = false;
        use->end_ms = summary->state.time_ms;
    }
    return device->users.count < count;
}

/* A MIG instance is charged for its board in proportion to its memory, which its slices follow. */
static double part_of_board(const struct jm_state *state, int gpu, int board)
{
    if (gpu == board)
        return 1;
    double instances = 0;
    double memory = 0;
    for (size_t id = 0; id < state->gpus.count; id++) {
        const struct jm_gpu_state *other = &state->gpus.items[id];
        if (other->declared && other->info.parent == board) {
            instances++;
            memory += (double)other->info.memory_bytes;
        }
    }
    double own = (double)state->gpus.items[gpu].info.memory_bytes;
    return own > 0 ? own / fmax(memory, (double)state->gpus.items[board].info.memory_bytes)
                   : (memory > 0 ? 0 : 1 / instances);
}

/* Who was on one GPU in one tick. */
struct company {
    size_t count;
    double sm_sum; /* of those whose SM use is known */
    size_t sm_count;
    bool came, left; /* since the GPU was last read */
    bool parting; /* the GPU is empty now: these are the ones who were on it at the last reading */
};

static void join(struct company *company, const struct jm_gpu_use *use)
{
    company->count++;
    company->sm_count += jm_present(use->sm_now);
    company->sm_sum += jm_present(use->sm_now) ? (double)use->sm_now.raw : 0;
}

/* By SM use; evenly where the GPU worked and the driver does not say for whom. */
static double share_of(const struct jm_gpu_use *use, const struct company *company,
                       struct jm_value util)
{
    if (company->count == 1)
        return 1;
    if (company->sm_sum > 0)
        return jm_present(use->sm_now) ? (double)use->sm_now.raw / company->sm_sum : 0;
    bool idle = jm_present(util) ? util.raw == 0 : company->sm_count == company->count;
    return idle ? 0 : 1 / (double)company->count;
}

static void charge_users(struct jm_summary *summary, int gpu, const struct company *company)
{
    const struct jm_state *state = &summary->state;
    struct jm_gpu_summary *device = &summary->gpus.items[gpu];
    int board_id = jm_summary_board(summary, gpu);
    struct jm_gpu_summary *board = &summary->gpus.items[board_id];
    double joules = board->energy.tick_j * part_of_board(state, gpu, board_id);
    /* The rise spans a gap in which the users changed, so most of it is nobody's for certain. */
    if ((company->came || company->left) && board->energy.tick_ms > summary->weight_ms)
        joules *= summary->weight_ms / board->energy.tick_ms;
    joules = fmin(joules, fmax(board->energy.total_j - board->attributed_j, 0));
    for (size_t i = 0; i < device->users.count; i++) {
        struct jm_gpu_use *use = jm_account_use(device->users.items[i], gpu);
        if (use->tick != state->ticks && !company->parting)
            continue;
        double share = share_of(use, company, state->gpus.items[gpu].readings[JM_GPU_UTIL].value);
        use->energy_j += joules * share;
        use->energy_ms += board->energy.tick_ms;
        board->attributed_j += joules * share;
        use->shared |= company->count > 1 || gpu != board_id;
        if (!company->parting)
            jm_tensor_observe(summary, use, company->count == 1 && !company->left);
    }
}

/* They worked for some of the time since the last reading, and nobody else claims it. */
static void charge_last_users(struct jm_summary *summary, int gpu)
{
    const struct jm_gpu_summary *device = &summary->gpus.items[gpu];
    struct company company = {.left = true, .parting = true};
    for (size_t i = 0; i < device->users.count; i++)
        join(&company, jm_account_use(device->users.items[i], gpu));
    charge_users(summary, gpu, &company);
}

static void add_own_values(struct jm_gpu_use *use, const struct jm_value *values, double weight_ms)
{
    use->time_ms += weight_ms;
    use->sm_now = values[JM_GPU_PROCESS_SM_UTIL];
    JM_FOR_EACH_METRIC (metric, JM_SCOPE_GPU_PROCESS)
        if (jm_present(values[metric]))
            jm_stat_add(&use->stats[metric], values[metric].raw, weight_ms);
}

/* Returns whether the sample only corrects the peak of a process that has left. */
static bool take_parting_peak(struct jm_summary *summary, int gpu, const struct jm_gpu_user *user)
{
    if (!jm_is_parting_peak(user->values))
        return false;
    struct jm_account *account = jm_account_of(&summary->accounts, user->process->info.id);
    struct jm_gpu_use *use = account ? jm_account_use(account, gpu) : NULL;
    if (use)
        jm_stat_add(&use->stats[JM_GPU_PROCESS_PEAK_MEMORY],
                    user->values[JM_GPU_PROCESS_PEAK_MEMORY].raw, 0);
    return use != NULL;
}

static void account_for_gpu(struct jm_summary *summary, int gpu)
{
    const struct jm_gpu_state *now = &summary->state.gpus.items[gpu];
    size_t count_before = summary->gpus.items[gpu].users.count;
    struct company company = {0};
    for (size_t i = 0; i < now->users.count; i++) {
        if (take_parting_peak(summary, gpu, &now->users.items[i]))
            continue;
        struct jm_gpu_use *use = meet(summary, gpu, &now->users.items[i]);
        if (!use)
            continue;
        add_own_values(use, now->users.items[i].values, summary->weight_ms);
        join(&company, use);
    }
    if (company.count == 0 && count_before > 0 && now->sampled)
        charge_last_users(summary, gpu);
    company.came = summary->gpus.items[gpu].users.count > count_before;
    company.left = see_off(summary, gpu);
    if (company.count > 0)
        charge_users(summary, gpu, &company);
}

void jm_accounting_tick(struct jm_summary *summary)
{
    for (size_t id = 0; id < summary->gpus.count; id++)
        account_for_gpu(summary, (int)id);
    jm_accounts_trim(&summary->accounts);
}

bool jm_use_peak_is_exact(const struct jm_gpu_use *use)
{
    return use->stats[JM_GPU_PROCESS_PEAK_MEMORY].count > 0;
}

double jm_use_peak_memory_bytes(const struct jm_gpu_use *use)
{
    return fmax(jm_stats_max(use->stats, JM_GPU_PROCESS_PEAK_MEMORY),
                jm_stats_max(use->stats, JM_GPU_PROCESS_MEMORY));
}

double jm_use_energy_j(const struct jm_gpu_use *use)
{
    return use->energy_ms > 0 ? use->energy_j : NAN;
}

bool jm_use_end_ms(const struct jm_account *account, const struct jm_gpu_use *use, int64_t *end_ms)
{
    *end_ms = use->active ? account->end_ms : use->end_ms;
    if (account->ended)
        *end_ms = JM_MAX(JM_MIN(*end_ms, account->end_ms), use->start_ms);
    return account->ended || !use->active;
}

double jm_use_device(const struct jm_summary *summary, const struct jm_gpu_use *use,
                     enum jm_metric metric)
{
    for (size_t i = 0; i < JM_DEVICE_FIGURE_COUNT; i++) {
        if (jm_device_figures[i].metric != metric)
            continue;
        struct jm_device_span open =
            use->active ? running_sums(summary, use, i) : (struct jm_device_span){0};
        double sum = use->device[i].sum + open.sum;
        double weight_ms = use->device[i].weight_ms + open.weight_ms;
        if (weight_ms > 0)
            return jm_in_units(metric, jm_metrics[metric].kind == JM_GAUGE ? sum / weight_ms : sum);
    }
    return NAN;
}

const struct jm_event *jm_use_next_xid(const struct jm_summary *summary,
                                       const struct jm_account *account,
                                       const struct jm_gpu_use *use, size_t *cursor)
{
    int64_t until_ms = use->active ? INT64_MAX : use->end_ms;
    if (account->ended)
        until_ms = JM_MIN(until_ms, account->end_ms + (int64_t)summary->weight_ms);
    while (*cursor < summary->events.count) {
        const struct jm_event *event = &summary->events.items[(*cursor)++];
        if ((event->gpu == use->gpu || event->gpu == jm_summary_board(summary, use->gpu)) &&
            event->time_ms >= use->start_ms && event->time_ms <= until_ms &&
            strcmp(event->kind, JM_EVENT_XID) == 0)
            return event;
    }
    return NULL;
}

double jm_unattributed_energy_j(const struct jm_summary *summary, int board)
{
    const struct jm_gpu_summary *gpu = &summary->gpus.items[board];
    double rest_j = jm_energy_joules(&gpu->energy) - gpu->attributed_j;
    return rest_j < 1e-3 ? 0 : rest_j; /* less than a step of the counter is rounding */
}

double jm_left_out_energy_j(const struct jm_summary *summary, int board)
{
    if (summary->accounts.left_out == 0)
        return 0;
    double rest_j = summary->gpus.items[board].attributed_j;
    for (size_t i = 0; i < summary->accounts.list.count; i++) {
        const struct jm_account *account = summary->accounts.list.items[i];
        for (size_t u = 0; u < account->uses.count; u++)
            if (jm_summary_board(summary, account->uses.items[u].gpu) == board)
                rest_j -= account->uses.items[u].energy_j;
    }
    return fmax(rest_j, 0);
}
