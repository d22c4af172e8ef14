/* A frame as the tables of gpu_tensorcore_monitor.py. */
#ifndef JM_COMPAT_TENSOR_TABLES_H
#define JM_COMPAT_TENSOR_TABLES_H

#include "top/model/frame.h"

/* On standard output. */
void jm_print_tensor_tables(const struct jm_frame *frame);

#endif
