/* A gRPC server that runs each call on a thread of its own. Safe from any thread until it stops. */
#ifndef TB_RPC_SERVER_H
#define TB_RPC_SERVER_H

#include "rpc/gate.h"
#include "rpc/rpc.h"
#include "rpc/stats.h"
#include "rpc/tls.h"

/* A method that takes one request. Its handler sends any number of answers on `call`; a failure
 * becomes the call's gRPC status. */
typedef struct tb_rpc_method {
    const char *name;
    tb_status (*handle)(void *self, tb_bytes request, tb_rpc_call *call, tb_error *err);
    void *self;
} tb_rpc_method;

/* For a handler whose answer itself reports a failure, so that the call counts as one. */
void tb_rpc_set_outcome(tb_rpc_call *call, tb_rpc_outcome outcome);
tb_rpc_outcome tb_rpc_outcome_of(tb_status status);

/* For a handler: whether the caller's user-agent header holds that text. */
bool tb_rpc_agent_mentions(const tb_rpc_call *call, const char *text);

/* For a handler: whether the caller hangs up within that time. */
bool tb_rpc_await_hang_up(tb_rpc_call *call, int64_t timeout_ms);

typedef struct tb_rpc_listener {
    const char *address; /* HOST:PORT, where port 0 picks one, or unix:PATH. */
    size_t max_calls;    /* Answered at once, besides health checks. */
    int max_request_bytes;
    tb_tls tls;              /* Plaintext without a certificate. */
    size_t max_queued_calls; /* That wait their turn. Any more are refused. */
    tb_users users; /* Who else may call a local address that has no mutual TLS. Borrowed. */
} tb_rpc_listener;

typedef struct tb_rpc_server tb_rpc_server;

/* Copies `methods`. The server also answers the standard health checks. */
TB_MUST_CHECK tb_status tb_rpc_server_open(const tb_rpc_listener *listener,
                                           const tb_rpc_method *methods, size_t method_count,
                                           tb_rpc_server **out, tb_error *err);

/* With the port that was picked. */
const char *tb_rpc_server_address(const tb_rpc_server *server);

/* `name` is "package.Service". */
bool tb_rpc_server_has_service(const tb_rpc_server *server, tb_bytes name);

/* Those of the methods that it was opened with: NULL once `index` is past the last. */
const tb_rpc_stats *tb_rpc_server_stats(const tb_rpc_server *server, size_t index);

/* From now on it refuses new calls, and tells health checks that it is not serving. */
void tb_rpc_server_drain(tb_rpc_server *server);
bool tb_rpc_server_is_draining(const tb_rpc_server *server);
bool tb_rpc_server_is_busy(const tb_rpc_server *server);

/* Stops listening, and soon cancels the calls in flight. Returns false if a handler is still
 * running a moment later. Accepts NULL. */
bool tb_rpc_server_stop(tb_rpc_server *server);
bool tb_rpc_server_is_stopping(const tb_rpc_server *server);

/* Stops it, and waits for every handler. */
void tb_rpc_server_close(tb_rpc_server *server);

#endif
