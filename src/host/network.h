/*
 * The node's traffic over Ethernet and InfiniBand. Reading a card's counter can be a command to its
 * firmware, so a thread does that, and a sample has the reading from the tick before.
 */
#ifndef JM_HOST_NETWORK_H
#define JM_HOST_NETWORK_H

#include "model/record.h"

struct jm_network;

/* `classes` is /sys/class. NULL on a node with no card of either kind; the others take NULL. */
struct jm_network *jm_network_open(const char *classes);
void jm_network_close(struct jm_network *network);
/* Adds the latest reading to the node's sample, and asks for the next: once a second at most. */
void jm_network_sample(struct jm_network *network, int64_t time_ms, struct jm_sample *sample);

#endif
