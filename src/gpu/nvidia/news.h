/* Turns the state of the devices into records. */
#ifndef JM_GPU_NVIDIA_NEWS_H
#define JM_GPU_NVIDIA_NEWS_H

#include "gpu/nvidia/inventory.h"

/* Sends the declarations, reasons for missing metrics and events that have not been sent yet. */
void jm_news_send(const struct jm_inventory *inventory, int64_t time_ms, struct jm_sink *sink);

/* Sends a tick with a sample of each device, and of each process on it. */
void jm_news_send_tick(const struct jm_inventory *inventory, int64_t time_ms, struct jm_sink *sink);

#endif
