#include "api/options.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "api/failure.h"
#include "base/array.h"
#include "monitor/monitor.h"
#include "monitor/ticks.h"

#define FIRST_SIZE (offsetof(struct jobmeter_watch_options, keep_samples) + sizeof(uint64_t))

enum {
    LARGEST_SIZE = 4096, /* anything above was never set */
    SHORTEST_INTERVAL_MS = 100,
    LONGEST_INTERVAL_MS = 3600 * 1000
};

/* A newer caller's further fields are no obstacle while they ask for the default. */
static int copy_known_fields(const struct jobmeter_watch_options *given,
                             struct jobmeter_watch_options *options, char *message)
{
    if (given->size < FIRST_SIZE || given->size > LARGEST_SIZE)
        return jm_api_fail(message, EINVAL, "the options' size is %zu; set it to their sizeof",
                           given->size);
    bool asks_for_more = given->flags & ~JOBMETER_NO_COUNTERS;
    for (size_t at = sizeof *given; at < given->size; at++)
        asks_for_more |= ((const char *)given)[at] != 0;
    if (asks_for_more)
        return jm_api_fail(message, EINVAL,
                           "an option is set that libjobmeter " JM_VERSION
                           " does not have; leave it 0, or use a newer library");
    memcpy(options, given, JM_MIN(given->size, sizeof *options));
    return 0;
}

int jm_watch_options_take(const struct jobmeter_watch_options *given,
                          struct jobmeter_watch_options *options, char *message)
{
    *options = (struct jobmeter_watch_options){0};
    if (given && copy_known_fields(given, options, message) != 0)
        return -EINVAL;
    if (options->interval_ms == 0)
        options->interval_ms = JM_FIRST_INTERVAL_MS;
    if (options->interval_ms < SHORTEST_INTERVAL_MS || options->interval_ms > LONGEST_INTERVAL_MS)
        return jm_api_fail(message, EINVAL, "interval_ms takes %d to %d, not %" PRIu64,
                           SHORTEST_INTERVAL_MS, LONGEST_INTERVAL_MS, options->interval_ms);
    if (options->gpus && !jm_is_gpu_list(options->gpus))
        return jm_api_fail(message, EINVAL,
                           "gpus takes indices or UUIDs with commas between, not '%s'",
                           options->gpus);
    return 0;
}
