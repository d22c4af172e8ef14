/* The HTTP side of `serve`. It only ever copies the exporter's last page. */
#ifndef JM_SERVE_SERVER_H
#define JM_SERVE_SERVER_H

#include "serve/exporter.h"

struct jm_server;

/* `host` is a name or an address. With `port` 0 the kernel chooses. */
struct jm_server *jm_server_open(const char *host, int port, struct jm_error *error);
void jm_server_close(struct jm_server *server);

/* Where it listens, as "127.0.0.1:9942". */
const char *jm_server_address(const struct jm_server *server);

/* Answers requests until SIGINT or SIGTERM. */
void jm_server_run(struct jm_server *server, struct jm_exporter *exporter);

#endif
