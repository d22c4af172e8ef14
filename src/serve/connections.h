/*
 * Bounds on clients that libevent 2.1 does not set: how many there are, how long each may stay,
 * and how much of what it sends is held.
 */
#ifndef JM_SERVE_CONNECTIONS_H
#define JM_SERVE_CONNECTIONS_H

#include <event2/http.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    JM_MAX_CONNECTIONS = 64
};

/* Starts as all zeros. */
struct jm_connections {
    struct jm_connection {
        struct bufferevent *stream;
        int64_t deadline_ns;
    } list[JM_MAX_CONNECTIONS]; /* oldest first */
    size_t count;
    struct event *timer;
};

/* False when memory ran out. */
bool jm_connections_open(struct jm_connections *connections, struct event_base *base,
                         struct evhttp *http);
void jm_connections_close(struct jm_connections *connections);

#endif
