/* Makes a frame of the nodes as they stand between two ticks. */
#ifndef JM_TOP_MODEL_FRAME_BUILDER_H
#define JM_TOP_MODEL_FRAME_BUILDER_H

#include "top/model/frame.h"
#include "top/model/frame_source.h"

/* NULL when memory ran out. The caller sets the frame's position, and frees it. */
struct jm_frame *jm_frame_build(const struct jm_frame_source *source);

#endif
