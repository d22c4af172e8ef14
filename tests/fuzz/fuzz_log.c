/* The readers of foreign logs. They are one reader and a table; the corpus has every format. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct jm_input_options options[] = {
        {0},
        {.columns = "timestamp,index,utilization.gpu,memory.used,fan.speed"},
        {.interval_ms = 250},
        {.window = {{JM_MOMENT_ELAPSED, 1000}, {JM_MOMENT_TIME_OF_DAY, 36002000}}},
    };
    read_as_input(data, size, &options[size % JM_COUNT_OF(options)]);
    return 0;
}
