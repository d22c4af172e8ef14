/* XID errors, which the driver queues from the moment that a board is registered. */
#ifndef JM_GPU_NVIDIA_XIDS_H
#define JM_GPU_NVIDIA_XIDS_H

#include "gpu/nvidia/inventory.h"

/* NULL when the driver gives no events. Marks each board that it gives none for. */
struct jm_nvml_event_set *jm_xids_open(const struct jm_inventory *inventory);

/* Sends an event for each that is waiting, without waiting for more. */
void jm_xids_send(struct jm_nvml_event_set *set, const struct jm_inventory *inventory,
                  int64_t time_ms, struct jm_sink *sink);

#endif
