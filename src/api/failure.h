/* Failures as the public functions return them. `message` is the caller's buffer, or NULL. */
#ifndef JM_API_FAILURE_H
#define JM_API_FAILURE_H

#include "base/error.h"

/* These take an errno, and return it negated. */
int jm_api_fail(char *message, int code, const char *format, ...) JM_PRINTF(3);
int jm_api_pass_error(char *message, int code, const struct jm_error *error);

#endif
