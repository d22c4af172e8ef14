/* The node's own CPU, memory and pressure. */
#ifndef JM_HOST_NODE_H
#define JM_HOST_NODE_H

#include "host/procfs.h"
#include "model/record.h"

enum jm_node_file {
    JM_NODE_FILE_STAT,
    JM_NODE_FILE_MEMINFO,
    JM_NODE_FILE_CPU_PRESSURE,
    JM_NODE_FILE_IO_PRESSURE,
    JM_NODE_FILE_MEMORY_PRESSURE,
    JM_NODE_FILE_COUNT
};

struct jm_node {
    int fds[JM_NODE_FILE_COUNT];
    int64_t tick_ms;
    int64_t system_ms; /* the part of the last sample's CPU time that was the kernel's */
};

void jm_node_open(struct jm_node *node, const struct jm_procfs *procfs);
void jm_node_close(struct jm_node *node);
void jm_node_sample(struct jm_node *node, struct jm_sample *sample);

#endif
