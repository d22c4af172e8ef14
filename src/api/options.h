/* The options of a watch, from a caller that may be older or newer than the library. */
#ifndef JM_API_OPTIONS_H
#define JM_API_OPTIONS_H

#include <jobmeter/jobmeter.h>

/* Checks `given`, which may be NULL, and fills in the defaults. Returns 0 or -EINVAL. */
int jm_watch_options_take(const struct jobmeter_watch_options *given,
                          struct jobmeter_watch_options *options, char *message);

#endif
