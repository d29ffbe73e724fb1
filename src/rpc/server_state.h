/* What the parts of a server share. Not for use outside this folder. */
#ifndef TB_RPC_SERVER_STATE_H
#define TB_RPC_SERVER_STATE_H

#include <grpc/grpc.h>

#include "rpc/limiter.h"
#include "rpc/server.h"
#include "rpc/tasks.h"

typedef struct tb_rpc_route {
    tb_rpc_method method;
    bool is_health;
    tb_rpc_stats stats;
} tb_rpc_route;

struct tb_rpc_server {
    grpc_server *server;
    grpc_completion_queue *arrivals;
    bool is_listening; /* Until its shutdown is complete. */
    atomic_bool is_draining;
    atomic_bool is_stopping;
    tb_limiter limiter; /* For all but health checks. */
    _Atomic int64_t next_warning_ms;
    tb_tasks tasks;
    tb_buffer address;

    bool is_gated;
    tb_gate gate;
    /* A server with no port, which gets the connections that the gate turns away. It answers their
     * health checks, and tells every other call why it is refused. */
    tb_rpc_server *lobby;
    tb_rpc_server *owner; /* Of a lobby. */

    size_t route_count;
    tb_rpc_route routes[];
};

/* The task that takes the server's calls, until it stops. */
void tb_rpc_accept_calls(void *server);

/* A tb_gate's turn_away_take. */
void tb_rpc_turn_away_take(void *server, int fd, const tb_error *reason);

#endif
