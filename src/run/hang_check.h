/*
 * Whether a job on several nodes hangs. No node can tell alone, so one reads the recordings of all
 * while its own part stands still. A thread does that, since a shared disk can block.
 */
#ifndef JM_RUN_HANG_CHECK_H
#define JM_RUN_HANG_CHECK_H

#include "base/buffer.h"
#include "run/alert.h"

struct jm_hang_check;

/* Each path is followed by a NUL. NULL if it could not start. */
struct jm_hang_check *jm_hang_check_start(const struct jm_buffer *paths, const char *job_key);
bool jm_hang_check_is_done(const struct jm_hang_check *check);
/* Frees a check that is done. Returns whether it found a hang, and then fills in the alert. */
bool jm_hang_check_finish(struct jm_hang_check *check, struct jm_alert *alert, int64_t *took_ms);

#endif
