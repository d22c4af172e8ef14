/* Decodes the binary file gpu_metrics, versions 1.1 to 1.9. Its bytes are input from outside. */
#ifndef JM_GPU_AMD_TABLE_H
#define JM_GPU_AMD_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    JM_AMD_TABLE_BYTES = 4096,
    JM_AMD_MAX_PARTS = 8
};

enum jm_amd_field {
    JM_AMD_EDGE_C,
    JM_AMD_HOTSPOT_C,
    JM_AMD_MEMORY_C,
    JM_AMD_POWER_W,
    JM_AMD_BUSY_PCT,
    JM_AMD_MEMORY_BUSY_PCT,
    JM_AMD_ENERGY, /* in 2^-16 J */
    JM_AMD_ROUNDS, /* of the firmware, which the next five count their share of */
    JM_AMD_PROCHOT_ROUNDS,
    JM_AMD_POWER_ROUNDS,
    JM_AMD_SOCKET_HEAT_ROUNDS,
    JM_AMD_REGULATOR_HEAT_ROUNDS,
    JM_AMD_MEMORY_HEAT_ROUNDS,
    JM_AMD_PCIE_REPLAYS,
    JM_AMD_XGMI_READ_KIB, /* summed over the links, as is the next */
    JM_AMD_XGMI_WRITTEN_KIB,
    JM_AMD_SHADER_MHZ, /* of the first die */
    JM_AMD_MEMORY_MHZ,
    JM_AMD_THROTTLE_BITS,
    JM_AMD_FIELD_COUNT
};

/* All zeros has nothing. */
struct jm_amd_table {
    int version; /* 3 for 1.3 */
    struct jm_amd_value {
        uint64_t number;
        size_t bytes; /* its width, at which a counter wraps; 0 when it is missing */
    } values[JM_AMD_FIELD_COUNT];
    /* By partition and die. Version 1.9 has no partitions, and lists all dies in the first. */
    struct jm_amd_value die_busy_pct[JM_AMD_MAX_PARTS][JM_AMD_MAX_PARTS];
};

/* False, with an empty table, for an unknown version or a size that does not fit it. */
bool jm_amd_table_decode(const unsigned char *bytes, size_t length, struct jm_amd_table *table);

/* NAN when missing. */
double jm_amd_number(const struct jm_amd_table *table, enum jm_amd_field field);
double jm_amd_partition_busy_pct(const struct jm_amd_table *table, int partition, int dies_each);

#endif
