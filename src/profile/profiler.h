/* Takes Nsight Systems captures while the job is busy on a GPU, and adds them to its records. */
#ifndef JM_PROFILE_PROFILER_H
#define JM_PROFILE_PROFILER_H

#include "monitor/recording.h"
#include "profile/nsys_launch.h"

struct jm_profile_options {
    int64_t duration_ms;
    int64_t interval_ms; /* from the start of one capture to that of the next */
    const struct jm_nsys_launch *launch;
};

/*
 * Returns a sink to put between the monitor and the recording's, or NULL when resources ran out.
 * It holds back the end record until the last capture is written and nsys is gone, and has the
 * job's parent wait meanwhile. It lasts as long as the process.
 */
struct jm_sink *jm_profiler_open(const struct jm_profile_options *options,
                                 struct jm_recording *recording);

#endif
