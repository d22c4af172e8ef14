#include "gpu/amd/table.h"

#include <math.h>

#include "base/array.h"

enum {
    HEADER_BYTES = 4,
    FIRST_FIXED = 3,
    SELF_DESCRIBING = 9,
    LINKS = 8,
    DIE_BUSY_ID = 40,
    NO_ID = -1
};

/* Offsets are for versions 1.3 to 1.8, and 0 where one lacks the field. `id` is its name in 1.9. */
/* clang-format off */
static const struct {
    size_t bytes;
    uint16_t offsets[SELF_DESCRIBING - FIRST_FIXED];
    int id;
} fields[JM_AMD_FIELD_COUNT] = {
    [JM_AMD_EDGE_C]                = {2, {  4,   0,   0,   0,   0,   0}, NO_ID},
    [JM_AMD_HOTSPOT_C]             = {2, {  6,   4,   4,   4,   4,   4},  0},
    [JM_AMD_MEMORY_C]              = {2, {  8,   6,   6,   6,   6,   6},  1},
    [JM_AMD_POWER_W]               = {2, { 22,  10,  10,  10,  10,  10},  3},
    [JM_AMD_BUSY_PCT]              = {2, { 16,  12,  12,  12,  12,  12},  4},
    [JM_AMD_MEMORY_BUSY_PCT]       = {2, { 18,  14,  14,  14,  14,  14},  5},
    [JM_AMD_ENERGY]                = {8, { 24,  24,  88,  16,  24,  24},  7},
    [JM_AMD_ROUNDS]                = {4, {  0,   0,   0,  32,  40,  40},  9},
    [JM_AMD_PROCHOT_ROUNDS]        = {4, {  0,   0,   0,  36,  44,  44}, 10},
    [JM_AMD_POWER_ROUNDS]          = {4, {  0,   0,   0,  40,  48,  48}, 11},
    [JM_AMD_SOCKET_HEAT_ROUNDS]    = {4, {  0,   0,   0,  44,  52,  52}, 12},
    [JM_AMD_REGULATOR_HEAT_ROUNDS] = {4, {  0,   0,   0,  48,  56,  56}, 13},
    [JM_AMD_MEMORY_HEAT_ROUNDS]    = {4, {  0,   0,   0,  52,  60,  60}, 14},
    [JM_AMD_PCIE_REPLAYS]          = {8, {  0,  88, 152, 104, 112, 112}, 25},
    [JM_AMD_XGMI_READ_KIB]         = {8, {  0, 104, 176, 128, 136, 136}, 29},
    [JM_AMD_XGMI_WRITTEN_KIB]      = {8, {  0, 168, 240, 192, 200, 200}, 30},
    [JM_AMD_SHADER_MHZ]            = {2, { 54, 240, 312, 264, 296, 296}, 33},
    [JM_AMD_MEMORY_MHZ]            = {2, { 58, 280, 352, 304, 336, 336}, 37},
    [JM_AMD_THROTTLE_BITS]         = {8, {112,   0,   0,   0,   0,   0}, NO_ID},
};
/* clang-format on */

/* From version 1.1. It and 1.2 are the start of 1.3. */
static const struct {
    size_t size, partitions, stride;
} layouts[] = {{96, 0, 0},  {104, 0, 0},      {120, 0, 0},      {288, 0, 0},
               {360, 0, 0}, {1664, 312, 168}, {2208, 344, 232}, {3872, 344, 440}};

struct bytes {
    const unsigned char *start;
    size_t length;
};

static uint64_t little_endian(const unsigned char *at, size_t width)
{
    uint64_t number = 0;
    while (width-- > 0)
        number = number << 8 | at[width];
    return number;
}

/* All bits set means missing. */
static struct jm_amd_value value_at(struct bytes bytes, size_t offset, size_t width)
{
    if (offset == 0 || width == 0 || offset + width > bytes.length)
        return (struct jm_amd_value){0};
    uint64_t number = little_endian(bytes.start + offset, width);
    return number == UINT64_MAX >> (64 - 8 * width) ? (struct jm_amd_value){0}
                                                    : (struct jm_amd_value){number, width};
}

static struct jm_amd_value field_at(struct bytes bytes, enum jm_amd_field field, size_t offset,
                                    size_t width, size_t count)
{
    if (field != JM_AMD_XGMI_READ_KIB && field != JM_AMD_XGMI_WRITTEN_KIB)
        return value_at(bytes, offset, width);
    struct jm_amd_value sum = {0};
    for (size_t link = 0; offset && link < count; link++) {
        struct jm_amd_value own = value_at(bytes, offset + link * width, width);
        sum = (struct jm_amd_value){sum.number + own.number,
                                    own.bytes ? sizeof sum.number : sum.bytes};
    }
    return sum;
}

static void decode_fixed(struct bytes bytes, struct jm_amd_table *table)
{
    size_t column = (size_t)(JM_MAX(table->version, FIRST_FIXED) - FIRST_FIXED);
    for (enum jm_amd_field field = 0; field < JM_AMD_FIELD_COUNT; field++)
        table->values[field] =
            field_at(bytes, field, fields[field].offsets[column], fields[field].bytes, LINKS);
    size_t start = layouts[table->version - 1].partitions,
           stride = layouts[table->version - 1].stride;
    for (size_t part = 0; start && part < JM_AMD_MAX_PARTS; part++)
        for (size_t die = 0; die < JM_AMD_MAX_PARTS; die++)
            table->die_busy_pct[part][die] = value_at(bytes, start + part * stride + 4 * die, 4);
}

/* A count of attributes, and then for each a tag and its values, with no alignment. */
static bool decode_self_describing(struct bytes bytes, struct jm_amd_table *table)
{
    size_t at = HEADER_BYTES + 4;
    if (bytes.length < at)
        return false;
    for (uint64_t left = little_endian(bytes.start + HEADER_BYTES, 4); left > 0; left--) {
        if (at + 8 > bytes.length)
            return false;
        uint64_t tag = little_endian(bytes.start + at, 8);
        size_t count = tag & 0x3ff, type = tag >> 20 & 0xf, width = (size_t)1 << type / 2;
        int id = (int)(tag >> 10 & 0x3ff);
        at += 8;
        if (type > 7 || at + count * width > bytes.length)
            return false;
        for (enum jm_amd_field field = 0; field < JM_AMD_FIELD_COUNT && count > 0; field++)
            if (fields[field].id == id)
                table->values[field] = field_at(bytes, field, at, width, count);
        for (size_t die = 0; id == DIE_BUSY_ID && die < JM_MIN(count, JM_AMD_MAX_PARTS); die++)
            table->die_busy_pct[0][die] = value_at(bytes, at + die * width, width);
        at += count * width;
    }
    return true;
}

bool jm_amd_table_decode(const unsigned char *start, size_t length, struct jm_amd_table *table)
{
    *table = (struct jm_amd_table){0};
    if (length < HEADER_BYTES || start[2] != 1 || start[3] < 1 || start[3] > SELF_DESCRIBING)
        return false;
    struct bytes bytes = {start, little_endian(start, 2)};
    struct jm_amd_table decoded = {.version = start[3]};
    if (bytes.length > length)
        return false;
    if (decoded.version == SELF_DESCRIBING) {
        if (!decode_self_describing(bytes, &decoded))
            return false;
    } else if (bytes.length == layouts[decoded.version - 1].size) {
        decode_fixed(bytes, &decoded);
    } else {
        return false;
    }
    *table = decoded;
    return true;
}

double jm_amd_number(const struct jm_amd_table *table, enum jm_amd_field field)
{
    return table->values[field].bytes ? (double)table->values[field].number : NAN;
}

double jm_amd_partition_busy_pct(const struct jm_amd_table *table, int partition, int dies_each)
{
    bool is_flat = table->version == SELF_DESCRIBING;
    int first = is_flat ? partition * dies_each : 0;
    double sum = 0;
    if (partition < 0 || partition >= JM_AMD_MAX_PARTS || dies_each < 1 ||
        dies_each > JM_AMD_MAX_PARTS - first)
        return NAN;
    for (int die = first; die < first + dies_each; die++) {
        struct jm_amd_value busy = table->die_busy_pct[is_flat ? 0 : partition][die];
        sum += busy.bytes ? (double)busy.number : NAN;
    }
    return sum / dies_each;
}
