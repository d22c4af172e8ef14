/* The commands of Nsight Systems, for a session that exists. Each may take seconds. */
#ifndef JM_PROFILE_NSYS_H
#define JM_PROFILE_NSYS_H

#include <limits.h>
#include <sys/types.h>

#include "base/error.h"
#include "model/record.h"

#define JM_NSYS_EXTENSION ".nsys-rep"

struct jm_nsys_session {
    char name[64]; /* or its id */
};

/* False unless the process is one's own, and was launched under nsys. */
bool jm_nsys_session_of(pid_t pid, struct jm_nsys_session *session);

/* `stem` is the report's path without its extension. */
int jm_nsys_start(const struct jm_nsys_session *session, const char *stem, struct jm_error *error);

/* Writes the report, which holds the job's environment and so is made private. */
int jm_nsys_stop(const struct jm_nsys_session *session, const char *stem, struct jm_error *error);

/* Sends a JM_RECORD_KERNEL for each kernel in the report. Returns how many, or -1. */
int jm_nsys_kernels(const char *stem, int capture, struct jm_sink *sink, struct jm_error *error);

#endif
