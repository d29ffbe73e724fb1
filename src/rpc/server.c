#include "rpc/server.h"

#include <grpc/grpc_security.h>
#if __has_include(<grpc/credentials.h>)
#include <grpc/credentials.h>
#endif
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "rpc/client.h"
#include "rpc/health.h"
#include "rpc/internal.h"
#include "rpc/server_state.h"

enum {
    MAX_METADATA_BYTES = 16 << 10,
    /* gRPC may take in a whole message before it looks at the size, so its buffers have a limit
     * too: room for a few of the largest requests, and this much more. */
    SPARE_BUFFER_BYTES = 64 << 20,
    BUFFERED_REQUESTS = 3,
    IDLE_CONNECTION_MS = 5 * 60 * 1000,
    HANDSHAKE_MS = 30000,
    LAST_ANSWERS_MS = 3000,
    LAST_CHANCE_MS = 500,
    CANCELLED_CALLS_MS = 2000,
    MAX_LOBBY_REQUEST_BYTES = 4096
};

static void create_transport(tb_rpc_server *server, int max_request_bytes)
{
    grpc_resource_quota *quota = grpc_resource_quota_create(NULL);
    grpc_resource_quota_resize(quota,
                               BUFFERED_REQUESTS * (size_t)max_request_bytes + SPARE_BUFFER_BYTES);
    grpc_arg settings[] = {
        /* Otherwise a second server shares the port silently. */
        tb_rpc_arg(GRPC_ARG_ALLOW_REUSEPORT, 0),
        tb_rpc_arg(GRPC_ARG_MAX_RECEIVE_MESSAGE_LENGTH, max_request_bytes),
        tb_rpc_arg(GRPC_ARG_MAX_METADATA_SIZE, MAX_METADATA_BYTES),
        /* gRPC may inflate a message with no regard for the limit on its size. */
        tb_rpc_arg(GRPC_COMPRESSION_CHANNEL_ENABLED_ALGORITHMS_BITSET, 1 << GRPC_COMPRESS_NONE),
        tb_rpc_arg(GRPC_ARG_ENABLE_PER_MESSAGE_DECOMPRESSION, 0),
        tb_rpc_arg(GRPC_ARG_MAX_CONNECTION_IDLE_MS, IDLE_CONNECTION_MS),
        tb_rpc_arg(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, HANDSHAKE_MS),
        {GRPC_ARG_POINTER, GRPC_ARG_RESOURCE_QUOTA,
         .value.pointer = {quota, grpc_resource_quota_arg_vtable()}},
    };
    server->server = grpc_server_create(&(grpc_channel_args){TB_COUNT(settings), settings}, NULL);
    grpc_resource_quota_unref(quota);
    server->arrivals = grpc_completion_queue_create_for_pluck(NULL);
    grpc_server_register_completion_queue(server->server, server->arrivals, NULL);
}

static grpc_server_credentials *create_credentials(const tb_tls *tls)
{
    if (!tls->certificate)
        return grpc_insecure_server_credentials_create();
    return grpc_ssl_server_credentials_create_ex(
        tls->peer_ca, &(grpc_ssl_pem_key_cert_pair){tls->key, tls->certificate}, 1,
        tls->peer_ca ? GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY
                     : GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE,
        NULL);
}

static tb_rpc_route *add_route(tb_rpc_server *server, const tb_rpc_method *method)
{
    tb_rpc_route *added = &server->routes[server->route_count++];
    added->method = *method;
    added->stats.method = strrchr(method->name, '/') + 1;
    return added;
}

/* With `owner`, it is that server's lobby, and reports that server's health. */
static tb_rpc_server *server_new(const tb_rpc_method *methods, size_t method_count,
                                 tb_rpc_server *owner)
{
    tb_rpc_server *server = calloc(1, sizeof *server + (method_count + TB_RPC_HEALTH_METHOD_COUNT) *
                                                           sizeof(tb_rpc_route));
    if (!server)
        return NULL;
    tb_tasks_init(&server->tasks);
    server->owner = owner;
    for (size_t i = 0; i < method_count; i++)
        add_route(server, &methods[i]);
    for (size_t i = 0; i < TB_RPC_HEALTH_METHOD_COUNT; i++) {
        tb_rpc_route *added = add_route(server, &tb_rpc_health_methods[i]);
        added->method.self = owner ? owner : server;
        added->is_health = true;
    }
    return server;
}

static tb_status start(tb_rpc_server *server, tb_error *err)
{
    grpc_server_start(server->server);
    server->is_listening = true;
    return tb_tasks_start(&server->tasks, tb_rpc_accept_calls, server, err);
}

static tb_status guard(tb_rpc_server *server, const tb_rpc_listener *listener,
                       const tb_address *address, tb_error *err)
{
    const tb_users *users = &listener->users;
    /* The umask would keep out those who were just let in. */
    if (address->socket_path && (users->is_anyone || users->count) &&
        fchmodat(AT_FDCWD, address->socket_path, DEFFILEMODE, AT_SYMLINK_NOFOLLOW) != 0)
        return tb_error_set(err, TB_IO, "cannot open it to other users: %s", strerror(errno));
    if (users->is_anyone || listener->tls.peer_ca || !tb_address_is_local(address))
        return TB_OK;

    /* gRPC speaks no TLS on a connection that it is handed, so there a stranger gets no answer. */
    if (!listener->tls.certificate) {
        if (!(server->lobby = server_new(NULL, 0, server)))
            return tb_error_nomem(err);
        create_transport(server->lobby, MAX_LOBBY_REQUEST_BYTES);
        TB_TRY(start(server->lobby, err));
    }
    server->gate = (tb_gate){*address, *users, tb_rpc_turn_away_take, server};
    server->is_gated = true;
    tb_gate_install(&server->gate);
    return TB_OK;
}

static tb_status listen_on(tb_rpc_server *server, const tb_rpc_listener *listener, tb_error *err)
{
    const char *text = listener->address;
    tb_address address;
    TB_TRY(tb_address_parse(text, &address, err));
    TB_TRY(tb_address_check_free(&address, err));

    create_transport(server, listener->max_request_bytes);
    grpc_server_credentials *credentials = create_credentials(&listener->tls);
    int port = grpc_server_add_http2_port(server->server, text, credentials);
    grpc_server_credentials_release(credentials);
    if (port <= 0)
        return tb_error_set(err, TB_IO, "the address cannot be bound");

    if (address.socket_path)
        tb_buffer_printf(&server->address, "%s", text);
    else
        tb_buffer_printf(&server->address, "%.*s:%d", (int)(strrchr(text, ':') - text), text, port);
    TB_TRY(tb_buffer_check(&server->address, err));
    TB_TRY(tb_address_parse(server->address.data, &address, err));
    TB_TRY(guard(server, listener, &address, err));
    return start(server, err);
}

tb_status tb_rpc_server_open(const tb_rpc_listener *listener, const tb_rpc_method *methods,
                             size_t method_count, tb_rpc_server **out, tb_error *err)
{
    *out = NULL;
    tb_rpc_server *server = server_new(methods, method_count, NULL);
    if (!server)
        return tb_error_nomem(err);
    server->limiter.slot_count = listener->max_calls;
    server->limiter.max_waiting = listener->max_queued_calls;
    tb_status status = listen_on(server, listener, err);
    if (status != TB_OK) {
        tb_rpc_server_close(server);
        return tb_error_wrap(err, status, "cannot listen on %s", listener->address);
    }
    *out = server;
    return TB_OK;
}

const char *tb_rpc_server_address(const tb_rpc_server *server)
{
    return server->address.data;
}

bool tb_rpc_server_has_service(const tb_rpc_server *server, tb_bytes name)
{
    for (size_t i = 0; i < server->route_count; i++) {
        const char *service = server->routes[i].method.name + 1;
        if (tb_bytes_equal(name, tb_bytes_of(service, strcspn(service, "/"))))
            return true;
    }
    return false;
}

const tb_rpc_stats *tb_rpc_server_stats(const tb_rpc_server *server, size_t index)
{
    return server->routes[index].is_health ? NULL : &server->routes[index].stats;
}

void tb_rpc_server_drain(tb_rpc_server *server)
{
    server->is_draining = true;
}

bool tb_rpc_server_is_draining(const tb_rpc_server *server)
{
    return server->is_draining;
}

bool tb_rpc_server_is_busy(const tb_rpc_server *server)
{
    for (size_t i = 0; !server->routes[i].is_health; i++)
        if (server->routes[i].stats.in_flight)
            return true;
    return false;
}

static void await_shutdown(tb_rpc_server *server, int64_t timeout_ms)
{
    if (server->is_listening)
        server->is_listening =
            grpc_completion_queue_pluck(server->arrivals, server, tb_rpc_deadline(timeout_ms), NULL)
                .type == GRPC_QUEUE_TIMEOUT;
}

bool tb_rpc_server_stop(tb_rpc_server *server)
{
    if (!server)
        return true;
    server->is_draining = true;
    if (!atomic_exchange(&server->is_stopping, true) && server->is_listening) {
        grpc_server_shutdown_and_notify(server->server, server->arrivals, server);
        /* A call stops counting just before it sends its status. */
        bool is_patient = !server->owner && !tb_rpc_server_is_busy(server);
        await_shutdown(server, is_patient ? LAST_ANSWERS_MS : LAST_CHANCE_MS);
        if (server->is_listening)
            grpc_server_cancel_all_calls(server->server);
        await_shutdown(server, CANCELLED_CALLS_MS);
        tb_tasks_await(&server->tasks, CANCELLED_CALLS_MS);
    }
    return !tb_rpc_server_is_busy(server);
}

bool tb_rpc_server_is_stopping(const tb_rpc_server *server)
{
    return server->is_stopping;
}

void tb_rpc_server_close(tb_rpc_server *server)
{
    if (!server)
        return;
    tb_rpc_server_stop(server);
    await_shutdown(server, TB_RPC_NO_TIMEOUT);
    tb_gate_remove(&server->gate);
    tb_rpc_server_close(server->lobby);
    tb_tasks_deinit(&server->tasks);
    if (server->server) {
        grpc_server_destroy(server->server);
        tb_rpc_queue_free(server->arrivals);
    }
    tb_buffer_deinit(&server->address);
    free(server);
}
