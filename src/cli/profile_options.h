/* run --profile: its options, and its place in the launch and in the recorder. */
#ifndef JM_CLI_PROFILE_OPTIONS_H
#define JM_CLI_PROFILE_OPTIONS_H

#include "cli/cli.h"
#include "launch/launcher.h"
#include "profile/profiler.h"

/* Starts as all zeros. */
struct jm_profile_request {
    bool wanted;
    struct jm_profile_options options;
    struct jm_nsys_launch launch;
};

/* An argp child, whose input is a struct jm_profile_request. */
extern const struct argp jm_profile_argp;

/* Before the launch. If nsys cannot be had it warns, and the job is launched plainly. */
void jm_profile_prepare(struct jm_profile_request *request, struct jm_launch_plan *plan);

/* In the recorder: the sink for the monitor, which is the recording's own unless nsys was had. */
struct jm_sink *jm_profile_sink(const struct jm_profile_request *request,
                                struct jm_recording *recording);

#endif
