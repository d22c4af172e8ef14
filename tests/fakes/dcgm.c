/*
 * The fake libdcgm, with the host engine that it talks to. The scenario's "dcgm" is null when no
 * engine runs, and otherwise holds:
 *
 *   address        where it listens; "127.0.0.1" unless given
 *   major          its version; a newer library gets no values from it
 *   starts         changing this restarts it, which ends every connection
 *   watch_error    the status with which every watch fails
 *   lacks          field ids that fail a watch which includes them
 *   most_fields    how many fields it can count together
 *   frozen_at_us   the time on all of its values, which otherwise is the present
 *   hides          the index of a board that it does not know
 *
 * It numbers the boards backwards, as its ids need not be NVML's.
 */
#include <stdio.h>
#include <string.h>

#include "gpu/nvidia/dcgm_abi.h"
#include "scenario.h"

#define DECLARE(name, ...) EXPORT int name(__VA_ARGS__);
JM_DCGM_FUNCTIONS(DECLARE)

enum {
    BADPARAM = -1,
    UNINITIALIZED = -10,
    GROUP_INCOMPATIBLE = -23,
    DUPLICATE_KEY = -26,
    MULTI_PASS = -38,
    MOST_GROUPS = 64,
    MOST_MEMBERS = 128,
    IDS_PER_BOARD = 8 /* an instance's id is its board's index times this, plus its slot */
};

/* A group of entities, or of fields. */
struct group {
    bool exists;
    char name[256];
    unsigned count;
    struct jm_dcgm_entity members[MOST_MEMBERS];
    bool watches[MOST_GROUPS]; /* by field group */
};

static struct {
    bool connected, embedded;
    double starts;
    struct group groups[MOST_GROUPS], field_groups[MOST_GROUPS];
} client;
static bool initialised;

static const char *const field_keys[] = {
    "graphics_active_pct", "sm_active_pct",       "sm_occupancy_pct",      "tensor_active_pct",
    "dram_active_pct",     "fp64_active_pct",     "fp32_active_pct",       "fp16_active_pct",
    "pcie_tx_bytes_per_s", "pcie_rx_bytes_per_s", "nvlink_tx_bytes_per_s", "nvlink_rx_bytes_per_s",
    "tensor_imma_pct",     "tensor_hmma_pct",     "tensor_dfma_pct"};

static json_t *engine(void)
{
    return setting(scenario(), "dcgm");
}

static json_t *boards(void)
{
    return json_object_get(scenario(), "gpus");
}

static size_t board_index(struct jm_dcgm_entity entity)
{
    return entity.kind == JM_DCGM_FE_GPU ? json_array_size(boards()) - 1 - entity.id
                                         : entity.id / IDS_PER_BOARD;
}

static json_t *card_of(struct jm_dcgm_entity entity)
{
    json_t *board = json_array_get(boards(), board_index(entity));
    return entity.kind == JM_DCGM_FE_GPU
               ? board
               : json_array_get(setting(board, "mig"), entity.id % IDS_PER_BOARD);
}

/* Nothing is dropped on disconnecting, so that tests see what the client itself cleans up. */
static int publish(int status)
{
    int groups = 0, field_groups = 0, watches = 0;
    for (int i = 0; i < MOST_GROUPS; i++) {
        groups += client.groups[i].exists;
        field_groups += client.field_groups[i].exists;
        for (int j = 0; j < MOST_GROUPS; j++)
            watches += client.groups[i].watches[j];
    }
    json_t *state = json_pack("{s:i,s:i,s:i,s:i}", "connections", client.connected, "groups",
                              groups, "field_groups", field_groups, "watches", watches);
    char draft[4200];
    snprintf(draft, sizeof draft, "%s.draft", scenario_path("dcgm-state.json"));
    if (json_dump_file(state, draft, 0) == 0)
        rename(draft, scenario_path("dcgm-state.json"));
    json_decref(state);
    return status;
}

static int enter(const char *name, bool needs_connection)
{
    log_call(name);
    int error = play_fault(scenario(), name);
    if (error || !initialised)
        return error ? error : UNINITIALIZED;
    if (!client.embedded && (!engine() || number_or(engine(), "starts", 0) != client.starts))
        memset(&client, 0, sizeof client);
    return needs_connection && !client.connected ? JM_DCGM_ST_CONNECTION_NOT_VALID : 0;
}

#define ENTER(handle)                                                                              \
    do {                                                                                           \
        int entered = enter(__func__, true);                                                       \
        if (entered || (handle) != (uintptr_t)&client)                                             \
            return entered ? entered : BADPARAM;                                                   \
    } while (0)

int dcgmInit(void)
{
    initialised = true;
    return enter(__func__, false);
}

static int accept_client(bool embedded, uintptr_t *handle)
{
    client.connected = true;
    client.embedded = embedded;
    client.starts = number_or(engine(), "starts", 0);
    *handle = (uintptr_t)&client;
    return publish(0);
}

int dcgmConnect_v2(const char *address, struct jm_dcgm_connection *connection, uintptr_t *handle)
{
    int entered = enter(__func__, false);
    if (entered || connection->version != 0x02000010 || connection->persist)
        return entered ? entered : JM_DCGM_ST_VER_MISMATCH;
    const char *own = json_string_value(setting(engine(), "address"));
    own = own ? own : "127.0.0.1";
    if (!engine() || strcmp(address, own) != 0 || connection->is_unix_socket != (own[0] == '/'))
        return JM_DCGM_ST_CONNECTION_NOT_VALID;
    return accept_client(false, handle);
}

int dcgmStartEmbedded(unsigned mode, uintptr_t *handle)
{
    int entered = enter(__func__, false);
    return entered || mode != 1 ? entered : accept_client(true, handle);
}

static int part(bool embedded)
{
    if (client.embedded != embedded)
        return BADPARAM;
    client.connected = false;
    return publish(0);
}

int dcgmDisconnect(uintptr_t handle)
{
    ENTER(handle);
    return part(false);
}

int dcgmStopEmbedded(uintptr_t handle)
{
    ENTER(handle);
    return part(true);
}

int dcgmGetAllSupportedDevices(uintptr_t handle, unsigned *ids, int *count)
{
    ENTER(handle);
    *count = 0;
    for (unsigned id = 0; id < json_array_size(boards()) && id < JM_DCGM_MAX_NUM_DEVICES; id++)
        if ((double)board_index((struct jm_dcgm_entity){JM_DCGM_FE_GPU, id}) !=
            number_or(engine(), "hides", -1))
            ids[(*count)++] = id;
    return 0;
}

int dcgmGetGpuInstanceHierarchy(uintptr_t handle, struct jm_dcgm_hierarchy *hierarchy)
{
    ENTER(handle);
    if (hierarchy->version != 0x02011f08)
        return JM_DCGM_ST_VER_MISMATCH;
    hierarchy->count = 0;
    for (unsigned id = 0; id < json_array_size(boards()) * IDS_PER_BOARD; id++) {
        struct jm_dcgm_instance instance = {.entity = {JM_DCGM_FE_GPU_I, id}};
        if (!json_is_object(card_of(instance.entity)))
            continue;
        instance.placement.gpu_instance =
            (unsigned)number_or(card_of(instance.entity), "gpu_instance", 0);
        copy_text(setting(json_array_get(boards(), id / IDS_PER_BOARD), "uuid"),
                  instance.placement.board_uuid, sizeof instance.placement.board_uuid);
        hierarchy->instances[hierarchy->count++] = instance;
    }
    return 0;
}

static int create(struct group *groups, const char *name, uintptr_t *id)
{
    for (int i = 0; i < MOST_GROUPS; i++)
        if (groups[i].exists && strcmp(groups[i].name, name) == 0)
            return DUPLICATE_KEY;
    for (*id = 0; *id < MOST_GROUPS; ++*id) {
        if (groups[*id].exists)
            continue;
        groups[*id].exists = true;
        groups[*id].count = 0;
        snprintf(groups[*id].name, sizeof groups[*id].name, "%s", name);
        return publish(0);
    }
    return JM_DCGM_ST_MAX_LIMIT;
}

static bool has_member(const struct group *group, struct jm_dcgm_entity member)
{
    for (unsigned i = 0; i < group->count; i++)
        if (memcmp(&group->members[i], &member, sizeof member) == 0)
            return true;
    return false;
}

int dcgmGroupCreate(uintptr_t handle, unsigned type, const char *name, uintptr_t *group)
{
    ENTER(handle);
    return type == 1 ? create(client.groups, name, group) : BADPARAM;
}

int dcgmGroupAddEntity(uintptr_t handle, uintptr_t group, unsigned kind, unsigned id)
{
    ENTER(handle);
    struct jm_dcgm_entity entity = {kind, id};
    if (!json_is_object(card_of(entity)) || has_member(&client.groups[group], entity))
        return BADPARAM;
    client.groups[group].members[client.groups[group].count++] = entity;
    return 0;
}

int dcgmGroupDestroy(uintptr_t handle, uintptr_t group)
{
    ENTER(handle);
    client.groups[group].exists = false;
    return publish(0);
}

int dcgmFieldGroupCreate(uintptr_t handle, int count, unsigned short *fields, const char *name,
                         uintptr_t *field_group)
{
    ENTER(handle);
    int status = create(client.field_groups, name, field_group);
    for (int i = 0; i < count && status == 0; i++) {
        struct group *group = &client.field_groups[*field_group];
        group->members[group->count++] = (struct jm_dcgm_entity){.id = fields[i]};
    }
    return status;
}

int dcgmFieldGroupDestroy(uintptr_t handle, uintptr_t field_group)
{
    ENTER(handle);
    client.field_groups[field_group].exists = false;
    return publish(0);
}

static json_t *model_of(struct jm_dcgm_entity entity)
{
    return setting(json_array_get(boards(), board_index(entity)), "name");
}

int dcgmWatchFields(uintptr_t handle, uintptr_t group, uintptr_t field_group, long long period_us,
                    double keep_s, int keep_samples)
{
    ENTER(handle);
    struct group *entities = &client.groups[group], *fields = &client.field_groups[field_group];
    if (!entities->exists || !fields->exists || period_us < 100000 || keep_s + keep_samples <= 0)
        return BADPARAM;
    if (setting(engine(), "watch_error"))
        return (int)number_or(engine(), "watch_error", 0);
    for (unsigned i = 1; i < entities->count; i++)
        if (!json_equal(model_of(entities->members[0]), model_of(entities->members[i])))
            return GROUP_INCOMPATIBLE;
    json_t *lacked;
    size_t i;
    json_array_foreach (setting(engine(), "lacks"), i, lacked)
        if (has_member(fields, (struct jm_dcgm_entity){.id = (unsigned)json_number_value(lacked)}))
            return JM_DCGM_ST_NOT_SUPPORTED;
    if (fields->count > number_or(engine(), "most_fields", MOST_MEMBERS))
        return MULTI_PASS;
    entities->watches[field_group] = true;
    return publish(0);
}

int dcgmUnwatchFields(uintptr_t handle, uintptr_t group, uintptr_t field_group)
{
    ENTER(handle);
    client.groups[group].watches[field_group] = false;
    return publish(0);
}

static bool is_watched(struct jm_dcgm_entity entity, unsigned short field)
{
    for (int i = 0; i < MOST_GROUPS; i++)
        for (int j = 0; j < MOST_GROUPS; j++)
            if (client.groups[i].watches[j] && has_member(&client.groups[i], entity) &&
                has_member(&client.field_groups[j], (struct jm_dcgm_entity){.id = field}))
                return true;
    return false;
}

/* As with the real one, a value that is not supported has status 0 and a blank marker. */
static void read_value(struct jm_dcgm_entity entity, bool live, struct jm_dcgm_value *value)
{
    if (value->field == 54 && live) {
        value->type = 's';
        copy_text(setting(card_of(entity), "uuid"), value->value.text, 256);
        return;
    }
    if (!is_watched(entity, value->field)) {
        value->status = JM_DCGM_ST_NOT_WATCHED;
        return;
    }
    const char *key = field_keys[value->field - 1001];
    double found;
    bool known = number(card_of(entity), key, &found) == 0;
    value->type = strstr(key, "_pct") ? 'd' : 'i';
    if (value->type == 'd')
        value->value.real = known ? found / 100 : 140737488355330.0;
    else
        value->value.integer = known ? (int64_t)found : 0x7ffffffffffffff2;
}

int dcgmEntitiesGetLatestValues(uintptr_t handle, struct jm_dcgm_entity *entities,
                                unsigned entity_count, unsigned short *fields, unsigned field_count,
                                unsigned flags, struct jm_dcgm_value *values)
{
    ENTER(handle);
    if (!client.embedded && number_or(engine(), "major", 4) < LIBRARY_MAJOR)
        return JM_DCGM_ST_FUNCTION_NOT_FOUND;
    int64_t time_us = (int64_t)number_or(engine(), "frozen_at_us", (double)unix_us());
    for (unsigned i = 0; i < entity_count * field_count; i++) {
        struct jm_dcgm_entity entity = entities[i / field_count];
        values[i] = (struct jm_dcgm_value){.version = 0x02001020,
                                           .entity_kind = entity.kind,
                                           .entity_id = entity.id,
                                           .field = fields[i % field_count],
                                           .time_us = time_us};
        read_value(entity, flags & 1, &values[i]);
    }
    return 0;
}
