#include "gpu/nvidia/session.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "gpu/nvidia/counters.h"
#include "gpu/nvidia/inventory.h"
#include "gpu/nvidia/news.h"
#include "gpu/nvidia/pcie.h"
#include "gpu/nvidia/queries.h"
#include "gpu/nvidia/shares.h"
#include "gpu/nvidia/xids.h"

enum {
    RETRY_EVERY_TICKS = 32
};

/* Lets the first reply name the tier if DCGM is quick, and costs no tick if it hangs. */
#define DCGM_START_PATIENCE_NS (20 * JM_NS_PER_MS)
#define DCGM_STOP_PATIENCE_NS JM_NS_PER_S

struct jm_gpu_session {
    struct jm_sink *sink;
    const char *gpus;
    int64_t start_ns;
    size_t ticks;
    struct jm_inventory inventory;
    struct jm_nvml_event_set *xids;
    struct jm_counters counters;
    struct jm_background pcie;
};

struct jm_gpu_session *jm_gpu_session_open(const struct jm_gpu_options *options,
                                           struct jm_sink *sink)
{
    struct jm_gpu_session *session = calloc(1, sizeof *session);
    if (!session)
        return NULL;
    session->sink = sink;
    session->gpus = options->gpus;
    session->start_ns = jm_monotonic_ns();
    session->counters.off = options->no_counters;
    if (!options->dcgm || strcmp(options->dcgm, "off") != 0)
        session->counters.dcgm = jm_dcgm_open(options->dcgm);
    jm_pcie_init(&session->pcie);
    return session;
}

static int64_t elapsed_ms(const struct jm_gpu_session *session)
{
    return (jm_monotonic_ns() - session->start_ns) / JM_NS_PER_MS;
}

static void start_dcgm(struct jm_gpu_session *session, int64_t patience_ns)
{
    if (session->counters.dcgm)
        jm_background_start(jm_dcgm_reader(session->counters.dcgm), patience_ns);
}

bool jm_gpu_session_start(struct jm_gpu_session *session)
{
    struct jm_inventory *inventory = &session->inventory;
    struct jm_error error;
    enum jm_driver_state state = jm_inventory_open(inventory, session->gpus, session->sink, &error);
    if (state != JM_DRIVER_READY) {
        struct jm_end end = {elapsed_ms(session), JM_END_STOPPED, JM_NONE, JM_NONE};
        jm_emit_event(session->sink, end.time_ms, JM_EVENT_NO_GPU, JM_NONE, state, error.message);
        jm_emit(session->sink, JM_RECORD_END, &end);
        return false;
    }
    session->xids = jm_xids_open(inventory);
    for (size_t i = 0; i < inventory->devices.count; i++)
        jm_counters_choose(&session->counters, inventory->devices.items[i]);
    start_dcgm(session, DCGM_START_PATIENCE_NS);
    return true;
}

/* The boards take their slow turns in rotation, one a tick, so that every tick costs the same. */
static struct jm_turn turn_of(const struct jm_gpu_session *session, const struct jm_device *device)
{
    size_t board = (size_t)(device->board ? device->board : device)->info.id;
    size_t board_count = session->inventory.board_count;
    size_t rotation = JM_MAX(RETRY_EVERY_TICKS / board_count, 1) * board_count;
    bool is_new = !device->started;
    return (struct jm_turn){
        .now_ns = jm_monotonic_ns(),
        .slow = is_new || session->ticks % board_count == board,
        .retry = is_new || (session->ticks >= rotation && session->ticks % rotation == board),
    };
}

static void read_device(struct jm_gpu_session *session, struct jm_device *device)
{
    struct jm_turn turn = turn_of(session, device);
    bool was_lost = device->lost;
    if (device->board)
        device->lost = device->board->lost;
    else if (device->started && (turn.retry || (turn.slow && device->divided)))
        jm_inventory_survey(&session->inventory, device);
    /* A lost board is asked again now and then, as it may have been reset. */
    if (device->handle && (!device->lost || (turn.slow && !device->board)))
        jm_queries_read(device, &turn);
    jm_users_read(device, &turn);
    if (device->lost) {
        JM_FOR_EACH_METRIC (metric, JM_SCOPE_GPU)
            device->readings[metric] = jm_nvml_failure(JM_NVML_ERROR_GPU_IS_LOST);
        return;
    }
    jm_shares_read(device, turn.now_ns);
    if (turn.retry || was_lost)
        jm_counters_choose(&session->counters, device);
    jm_counters_read(&session->counters, device);
    if (!device->board)
        jm_pcie_fill(&session->pcie, device);
}

void jm_gpu_session_tick(struct jm_gpu_session *session)
{
    const struct jm_inventory *inventory = &session->inventory;
    for (size_t i = 0; i < inventory->devices.count; i++) {
        struct jm_device *device = inventory->devices.items[i];
        if (!device->removed)
            read_device(session, device);
        device->started = !device->removed;
        /* Its counts will start anew, so its last GPM sample must not be compared with them. */
        if (device->removed || device->lost || device->divided)
            device->gpm.usable = false;
    }
    session->ticks++;
    jm_background_start(&session->pcie, 0);
    start_dcgm(session, 0);

    int64_t time_ms = elapsed_ms(session);
    jm_news_send(inventory, time_ms, session->sink);
    jm_xids_send(session->xids, inventory, time_ms, session->sink);
    jm_news_send_tick(inventory, time_ms, session->sink);
}

void jm_gpu_session_stop(struct jm_gpu_session *session)
{
    if (session->counters.dcgm)
        jm_background_stop(jm_dcgm_reader(session->counters.dcgm), DCGM_STOP_PATIENCE_NS);
}
