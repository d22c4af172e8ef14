/* Tells a recording that is still being made from one whose recorder was killed. */
#ifndef JM_HOST_PROC_RECORDER_ID_H
#define JM_HOST_PROC_RECORDER_ID_H

#include "model/record.h"

/* This process's "BOOT/PID-NAMESPACE/PID", for the header. */
void jm_recorder_id(char *id, size_t size);

/* For a recording without an end. From another node, only a long silence shows it. */
bool jm_recorder_is_gone(const struct jm_header *header, int64_t last_tick_ms, int64_t step_ms);

#endif
