/* The series of who uses each GPU: its processes, added up by job and user. */
#ifndef JM_SERVE_SHARE_SERIES_H
#define JM_SERVE_SHARE_SERIES_H

#include "base/user_names.h"
#include "serve/gpu_series.h"

void jm_share_series_write(const struct jm_gpu_series *gpus, struct jm_user_names *names,
                           struct jm_buffer *out);

#endif
