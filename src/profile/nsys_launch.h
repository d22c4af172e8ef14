/*
 * An nsys session for a job that is yet to start.
 *
 * A command under `nsys launch` loses its terminal, some signals and at times its exit status, and
 * gets nsys's lines in its output. But nsys traces whatever has the variables that it sets. So what
 * it launches is a stand-in, which hands those variables back and waits, and the job is started
 * with them in the usual way.
 */
#ifndef JM_PROFILE_NSYS_LAUNCH_H
#define JM_PROFILE_NSYS_LAUNCH_H

#include "base/array.h"
#include "base/buffer.h"
#include "profile/nsys.h"

struct jm_nsys_launch {
    struct jm_nsys_session session;
    int fd; /* closing it ends the session; it reads as ended once all of nsys has exited */
    struct jm_buffer variables;
    JM_ARRAY(char *) environment; /* for the job; ended by NULL */
};

/* Before the job's launch: it forks. On failure nothing is left running for long. */
int jm_nsys_launch(struct jm_nsys_launch *launch, char *const *command, struct jm_error *error);

/* Ends the session. Returns whether nsys's processes were gone within `patience_ms`. */
bool jm_nsys_launch_end(const struct jm_nsys_launch *launch, int patience_ms);

/* Frees the environment, if there is one. The session goes on. */
void jm_nsys_launch_free(struct jm_nsys_launch *launch);

#endif
