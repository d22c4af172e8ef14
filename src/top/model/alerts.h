/* The words of a frame: its title, and the faults, findings and notes for the foot. */
#ifndef JM_TOP_MODEL_ALERTS_H
#define JM_TOP_MODEL_ALERTS_H

#include "analysis/job.h"
#include "top/model/frame.h"
#include "top/model/frame_source.h"

/* The frame has its rows already. False when memory ran out. */
bool jm_alerts_describe(const struct jm_frame_source *source, const struct jm_job *job,
                        struct jm_frame *frame);

#endif
