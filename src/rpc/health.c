#include "rpc/health.h"

#include "data/wire.h"
#include "rpc/client.h"

/* Each message has one field, numbered 1: the request's `service` and the response's `status`. */
enum {
    SERVICE_TAG = 0x0a,
    STATUS_TAG = 0x08,
    SERVING = 1,
    NOT_SERVING = 2,
    SERVICE_UNKNOWN = 3,
    MAX_REQUEST_BYTES = 1024,
    WATCH_INTERVAL_MS = 100
};

static const tb_bytes serving = {(const char[]){STATUS_TAG, SERVING}, 2};

static tb_status read_state(const tb_rpc_server *server, tb_bytes request, char *out, tb_error *err)
{
    uint64_t tag;
    tb_bytes service = {0};
    if (request.size > MAX_REQUEST_BYTES ||
        (request.size && (!tb_varint_take(&request, &tag) || tag != SERVICE_TAG ||
                          !tb_wire_read_sized(&request, &service))))
        return tb_error_set(err, TB_INVALID, "malformed HealthCheckRequest");
    if (service.size && !tb_rpc_server_has_service(server, service))
        *out = SERVICE_UNKNOWN;
    else
        *out = tb_rpc_server_is_draining(server) ? NOT_SERVING : SERVING;
    return TB_OK;
}

static tb_status send_state(tb_rpc_call *call, char state, tb_error *err)
{
    tb_buffer response = {0};
    tb_buffer_append(&response, (char[]){STATUS_TAG, state}, 2);
    return tb_rpc_send_take(call, &response, err);
}

static tb_status check(void *server, tb_bytes request, tb_rpc_call *call, tb_error *err)
{
    char state;
    TB_TRY(read_state(server, request, &state, err));
    if (state == SERVICE_UNKNOWN)
        return tb_error_set(err, TB_NOT_FOUND, "this address has no such service");
    return send_state(call, state, err);
}

static tb_status watch(void *server, tb_bytes request, tb_rpc_call *call, tb_error *err)
{
    for (char state, sent = 0;; sent = state) {
        bool is_last = tb_rpc_server_is_stopping(server);
        TB_TRY(read_state(server, request, &state, err));
        if (state != sent)
            TB_TRY(send_state(call, state, err));
        if (is_last || tb_rpc_await_hang_up(call, WATCH_INTERVAL_MS))
            return tb_error_set(err, TB_CANCELLED, "the service has stopped");
    }
}

const tb_rpc_method tb_rpc_health_methods[] = {{"/grpc.health.v1.Health/Check", check},
                                               {"/grpc.health.v1.Health/Watch", watch}};

tb_status tb_rpc_check_health(const char *address, const tb_tls *tls, int64_t timeout_ms,
                              tb_error *err)
{
    tb_rpc_channel *channel;
    TB_TRY(tb_rpc_channel_open_tls(address, tls, &channel, err));
    tb_buffer response = {0};
    tb_status status =
        tb_rpc_unary(channel, tb_rpc_health_methods[0].name, NULL, timeout_ms, &response, err);
    if (status == TB_OK && !tb_bytes_equal(tb_buffer_bytes(&response), serving))
        status = tb_error_set(err, TB_IO, "it is draining");
    tb_buffer_deinit(&response);
    tb_rpc_channel_close(channel);
    return status == TB_OK ? TB_OK : tb_error_wrap(err, status, "%s is not serving", address);
}
