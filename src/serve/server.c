#include "serve/server.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/listener.h>
#include <netdb.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "export/prometheus.h"
#include "serve/connections.h"

static const int stop_signals[] = {SIGINT, SIGTERM};

struct jm_server {
    struct event_base *base;
    struct evhttp *http;
    struct event *stops[JM_COUNT_OF(stop_signals)];
    struct jm_connections connections;
    struct jm_exporter *exporter;
    char address[320];
};

/* One request to a connection, so that a deadline on the connection is one on the request. */
static void reply(struct evhttp_request *request, int code, const char *type, const char *body)
{
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
    evhttp_add_header(headers, "Content-Type", type);
    evhttp_add_header(headers, "Connection", "close");
    if (evhttp_request_get_command(request) == EVHTTP_REQ_HEAD ||
        evbuffer_add(evhttp_request_get_output_buffer(request), body, strlen(body)) == 0)
        evhttp_send_reply(request, code, code == HTTP_OK ? "OK" : "Not Found", NULL);
    else
        evhttp_send_error(request, HTTP_SERVUNAVAIL, NULL);
}

static void on_metrics(struct evhttp_request *request, void *context)
{
    const struct jm_server *server = context;
    struct jm_buffer page = {0};
    jm_exporter_page(server->exporter, &page);
    if (page.failed)
        evhttp_send_error(request, HTTP_SERVUNAVAIL, NULL);
    else
        reply(request, HTTP_OK, JM_PROMETHEUS_CONTENT_TYPE, page.bytes);
    jm_buffer_free(&page);
}

static void on_other_path(struct evhttp_request *request, void *context)
{
    (void)context;
    reply(request, HTTP_NOTFOUND, "text/plain", "jobmeter serves /metrics\n");
}

static void on_signal(evutil_socket_t signal, short what, void *base)
{
    (void)signal;
    (void)what;
    event_base_loopbreak(base);
}

/* The listener would be told of the same client at once, so it rests until the next second. */
static void resume_accepting(evutil_socket_t fd, short what, void *listener)
{
    (void)fd;
    (void)what;
    evconnlistener_enable(listener);
}

static void on_accept_error(struct evconnlistener *listener, void *context)
{
    (void)context;
    if (event_base_once(evconnlistener_get_base(listener), -1, EV_TIMEOUT, resume_accepting,
                        listener, &(struct timeval){.tv_sec = 1}) == 0)
        evconnlistener_disable(listener);
}

static bool set_up(struct jm_server *server)
{
    if (!(server->base = event_base_new()) || !(server->http = evhttp_new(server->base)))
        return false;
    for (size_t i = 0; i < JM_COUNT_OF(stop_signals); i++)
        if (!(server->stops[i] =
                  evsignal_new(server->base, stop_signals[i], on_signal, server->base)) ||
            event_add(server->stops[i], NULL) != 0)
            return false;
    evhttp_set_allowed_methods(server->http, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
    evhttp_set_gencb(server->http, on_other_path, NULL);
    return evhttp_set_cb(server->http, "/metrics", on_metrics, server) == 0 &&
           jm_connections_open(&server->connections, server->base, server->http);
}

static void name_address(struct jm_server *server, const char *host, const char *port)
{
    jm_text_format(server->address, sizeof server->address, strchr(host, ':') ? "[%s]:%s" : "%s:%s",
                   host, port);
}

static void learn_address(struct jm_server *server, int fd)
{
    struct sockaddr_storage address;
    socklen_t length = sizeof address;
    char host[NI_MAXHOST];
    char port[NI_MAXSERV];
    if (getsockname(fd, (struct sockaddr *)&address, &length) == 0 &&
        getnameinfo((struct sockaddr *)&address, length, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV) == 0)
        name_address(server, host, port);
}

/* Returns 0 or an errno. */
static int listen_at(struct jm_server *server, const struct addrinfo *address)
{
    struct evconnlistener *listener = evconnlistener_new_bind(
        server->base, NULL, NULL, LEV_OPT_REUSEABLE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_CLOSE_ON_FREE,
        2 * JM_MAX_CONNECTIONS, address->ai_addr, (int)address->ai_addrlen);
    if (!listener)
        return errno;
    if (!evhttp_bind_listener(server->http, listener)) {
        evconnlistener_free(listener);
        return ENOMEM;
    }
    evconnlistener_set_error_cb(listener, on_accept_error);
    learn_address(server, evconnlistener_get_fd(listener));
    return 0;
}

static int start_listening(struct jm_server *server, const char *host, int port,
                           struct jm_error *error)
{
    char service[16];
    struct addrinfo *addresses;
    snprintf(service, sizeof service, "%d", port);
    name_address(server, host, service);
    int failure =
        getaddrinfo(host, service, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &addresses);
    int cause = EADDRNOTAVAIL;
    if (failure == 0) {
        /* "localhost" may name an address of a family that is turned off. */
        for (const struct addrinfo *at = addresses;
             at && (cause == EADDRNOTAVAIL || cause == EAFNOSUPPORT); at = at->ai_next)
            cause = listen_at(server, at);
        freeaddrinfo(addresses);
    }
    if (cause == 0)
        return 0;
    jm_fail(error, "cannot listen on %s: %s", server->address,
            failure ? gai_strerror(failure) : strerror(cause));
    return jm_hint(error, "Give --listen an address of this machine and a free port above 1023.");
}

struct jm_server *jm_server_open(const char *host, int port, struct jm_error *error)
{
    struct jm_server *server = calloc(1, sizeof *server);
    jm_fail(error, "out of memory or file descriptors");
    if (server && set_up(server) && start_listening(server, host, port, error) == 0)
        return server;
    jm_server_close(server);
    return NULL;
}

void jm_server_close(struct jm_server *server)
{
    if (!server)
        return;
    jm_connections_close(&server->connections);
    for (size_t i = 0; i < JM_COUNT_OF(server->stops) && server->stops[i]; i++)
        event_free(server->stops[i]);
    if (server->http)
        evhttp_free(server->http);
    if (server->base)
        event_base_free(server->base);
    free(server);
}

const char *jm_server_address(const struct jm_server *server)
{
    return server->address;
}

void jm_server_run(struct jm_server *server, struct jm_exporter *exporter)
{
    server->exporter = exporter;
    event_base_dispatch(server->base);
}
