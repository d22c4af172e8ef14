/* The one summary at the end of a run, over all its nodes. */
#ifndef JM_RUN_FINAL_SUMMARY_H
#define JM_RUN_FINAL_SUMMARY_H

#include "base/buffer.h"
#include "run/recorder.h"

/* Prints it, and names the files. `others` are other nodes' recordings, each followed by a NUL. */
void jm_run_recorder_sum_up(struct jm_run_recorder *recorder, const struct jm_buffer *others);

#endif
