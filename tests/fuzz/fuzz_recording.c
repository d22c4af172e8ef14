/* The reader of recordings, whole and through a window. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct jm_input_options whole = {0};
    static const struct jm_input_options part = {
        .window = {{JM_MOMENT_ELAPSED, 1000}, {JM_MOMENT_ELAPSED, 2000}}};
    /* Anything else but gzip would only exercise the readers of logs. */
    if (size == 0 || (data[0] != '{' && data[0] != 0x1f))
        return 0;
    read_as_input(data, size, &whole);
    read_as_input(data, size, &part);
    return 0;
}
