/* Turns the state of the devices into records. */
#ifndef JM_GPU_RECORDS_H
#define JM_GPU_RECORDS_H

#include "gpu/backend.h"

/* Sends the declarations, reasons for missing metrics and events that have not been sent yet. */
void jm_gpu_send_changes(const jm_gpu_devices *devices, int64_t time_ms, struct jm_sink *sink);

/* Sends a tick with a sample of each device, and of each process on it. */
void jm_gpu_send_tick(const jm_gpu_devices *devices, int64_t time_ms, struct jm_sink *sink);

#endif
