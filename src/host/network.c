#include "host/network.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/descriptors.h"
#include "base/text.h"
#include "host/slow_reader.h"

enum {
    MAX_PORTS = 32,
    SHORTEST_PAUSE_MS = 900,
    METRIC_COUNT = JM_NODE_INFINIBAND_TX - JM_NODE_ETHERNET_RX + 1
};

static const struct kind {
    const char *folders;       /* a pattern for one entry in each port's folder */
    const char *check, *value; /* a file there, and how its text must start */
    const char *counters[2];   /* received, and sent */
    int64_t unit_bytes;
    enum jm_metric received; /* the metric for what was sent follows it */
} kinds[] = {
    /* Only real cards have a device: bonds, bridges and VLANs would count their traffic twice. */
    {"net/*/device",
     "type",
     "1\n",
     {"statistics/rx_bytes", "statistics/tx_bytes"},
     1,
     JM_NODE_ETHERNET_RX},
    {"infiniband/*/ports/*/counters",
     "state",
     "4:",
     {"counters/port_rcv_data", "counters/port_xmit_data"},
     4,
     JM_NODE_INFINIBAND_RX},
};

struct counter {
    int fd;
    enum jm_metric metric;
    int64_t unit_bytes, last; /* -1 until it has been read */
};

/* The thread may be stuck in a read when this is closed, so whoever is last frees it. */
struct jm_network {
    struct counter counters[2 * MAX_PORTS];
    size_t count;
    struct jm_slow_reader reader;
    atomic_llong totals[METRIC_COUNT]; /* since the start; -1 where there is no such counter */
    int64_t next_ms;
};

static void open_port(struct jm_network *network, const struct kind *kind, char *entry)
{
    char text[32];
    *strrchr(entry, '/') = '\0';
    int folder = open(entry, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool is_wanted = jm_read_file(folder, kind->check, text, sizeof text) > 0 &&
                     jm_text_starts_with(text, kind->value);
    for (int i = 0; is_wanted && i < 2 && network->count < JM_COUNT_OF(network->counters); i++) {
        int fd = openat(folder, kind->counters[i], O_RDONLY | O_CLOEXEC);
        if (fd >= 0)
            network->counters[network->count++] =
                (struct counter){fd, kind->received + (unsigned)i, kind->unit_bytes, -1};
    }
    jm_close(&folder);
}

/* A counter that cannot be read, or that an admin has reset, adds nothing. */
static void read_counter(struct jm_network *network, struct counter *counter)
{
    char text[32], *end;
    if (jm_read_start(counter->fd, text, sizeof text) <= 0)
        return;
    int64_t value = strtoll(text, &end, 10);
    if (end == text || value < 0 || value > INT64_MAX / (2 * MAX_PORTS) / counter->unit_bytes)
        return;
    atomic_llong *total = &network->totals[counter->metric - JM_NODE_ETHERNET_RX];
    int64_t rise = counter->last >= 0 && value > counter->last ? value - counter->last : 0;
    *total = JM_MAX(*total, 0) + rise * counter->unit_bytes;
    counter->last = value;
}

static void destroy(struct jm_slow_reader *reader)
{
    struct jm_network *network = JM_CONTAINER_OF(reader, struct jm_network, reader);
    for (size_t i = 0; i < network->count; i++)
        close(network->counters[i].fd);
    free(network);
}

static void read_counters(struct jm_slow_reader *reader)
{
    struct jm_network *network = JM_CONTAINER_OF(reader, struct jm_network, reader);
    for (size_t i = 0; i < network->count; i++)
        read_counter(network, &network->counters[i]);
}

struct jm_network *jm_network_open(const char *classes)
{
    struct jm_network *network = calloc(1, sizeof *network);
    if (!network)
        return NULL;
    for (size_t i = 0; i < METRIC_COUNT; i++)
        network->totals[i] = -1;
    for (size_t i = 0; i < JM_COUNT_OF(kinds); i++) {
        char pattern[PATH_MAX];
        glob_t found = {0};
        snprintf(pattern, sizeof pattern, "%s/%s", classes, kinds[i].folders);
        glob(pattern, 0, NULL, &found);
        for (size_t at = 0; at < found.gl_pathc; at++)
            open_port(network, &kinds[i], found.gl_pathv[at]);
        globfree(&found);
    }
    network->reader.read = read_counters;
    network->reader.destroy = destroy;
    if (network->count > 0 && jm_slow_reader_start(&network->reader))
        return network;
    jm_network_close(network);
    return NULL;
}

void jm_network_close(struct jm_network *network)
{
    if (network)
        jm_slow_reader_close(&network->reader);
}

void jm_network_sample(struct jm_network *network, int64_t time_ms, struct jm_sample *sample)
{
    if (!network || time_ms < network->next_ms)
        return;
    bool is_fresh = jm_slow_reader_poll(&network->reader);
    network->next_ms = time_ms + SHORTEST_PAUSE_MS;
    for (unsigned i = 0; is_fresh && i < METRIC_COUNT; i++)
        if (network->totals[i] >= 0)
            sample->values[JM_NODE_ETHERNET_RX + i] =
                jm_value_of(JM_NODE_ETHERNET_RX + i, (double)network->totals[i]);
}
