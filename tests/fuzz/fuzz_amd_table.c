/* The bytes are the file gpu_metrics. */
#include "fuzz.h"
#include "gpu/amd/table.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct jm_amd_table table;
    bool decoded = jm_amd_table_decode(data, size, &table);
    REQUIRE(decoded == (table.version > 0));
    for (enum jm_amd_field field = 0; field < JM_AMD_FIELD_COUNT; field++)
        REQUIRE(decoded ? !(jm_amd_number(&table, field) < 0) : table.values[field].bytes == 0);
    for (int part = -1; part <= JM_AMD_MAX_PARTS; part++)
        for (int dies = 0; dies <= JM_AMD_MAX_PARTS + 1; dies++)
            REQUIRE(!(jm_amd_partition_busy_pct(&table, part, dies) < 0));
    return 0;
}
