/* What becomes of each call that arrives: it runs, waits its turn, or is refused. */
#include <grpc/grpc_posix.h>
#include <grpc/grpc_security.h>
#if __has_include(<grpc/credentials.h>)
#include <grpc/credentials.h>
#endif
#include <grpc/support/alloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/log.h"
#include "rpc/answer.h"
#include "rpc/client.h"
#include "rpc/server_state.h"
#include "util/clock.h"

enum {
    MAX_CALLS_OF_A_HEALTH_METHOD = 256,
    WARNING_INTERVAL_MS = 10000,
    NO_MEMORY_PAUSE_US = 100000
};

typedef struct incoming {
    tb_waiter waiter;
    tb_rpc_server *server;
    tb_rpc_call *call;
    grpc_call_details details;
    tb_rpc_route *route;
} incoming;

static void incoming_free(incoming *in)
{
    tb_rpc_call_free(in->call);
    grpc_call_details_destroy(&in->details);
    free(in);
}

static void warn_of_refusals(tb_rpc_server *server, const char *reason)
{
    int64_t now_ms = tb_clock_steady_ms();
    if (now_ms >= server->next_warning_ms) {
        server->next_warning_ms = now_ms + WARNING_INTERVAL_MS;
        tb_log_stderr(TB_LOG_WARNING, "refusing calls: %s", reason);
    }
}

/* Takes no thread, and does not wait for the caller. */
static void refuse_take(incoming *in, grpc_status_code code, const char *reason)
{
    grpc_call_cancel_with_status(in->call->call, code, reason, NULL);
    incoming_free(in);
}

static void count_as_ended(incoming *in, tb_rpc_outcome outcome)
{
    in->route->stats.outcomes[outcome]++;
    in->route->stats.in_flight--;
}

static void refuse_overload_take(incoming *in, const char *reason)
{
    warn_of_refusals(in->server, reason);
    count_as_ended(in, TB_RPC_OVERLOADED);
    refuse_take(in, GRPC_STATUS_RESOURCE_EXHAUSTED, reason);
}

/* Returns the call that was waiting for this one's place, or NULL. */
static incoming *release_slot(const incoming *in)
{
    return in->route->is_health ? NULL : (incoming *)tb_limiter_release(&in->server->limiter);
}

static void serve_call(void *argument);

/* `in` has a slot, or is NULL. */
static void start_take(incoming *in)
{
    tb_error err;
    while (in && tb_tasks_start(&in->server->tasks, serve_call, in, &err) != TB_OK) {
        incoming *next = release_slot(in);
        refuse_overload_take(in, err.message);
        in = next;
    }
}

static void serve_call(void *argument)
{
    incoming *in = argument;
    tb_error err;
    gpr_timespec start = gpr_now(GPR_CLOCK_MONOTONIC);
    tb_status status = tb_rpc_handle(in->call, &in->route->method, &err);
    double elapsed_us = gpr_timespec_to_micros(gpr_time_sub(gpr_now(GPR_CLOCK_MONOTONIC), start));
    tb_rpc_outcome outcome = status == TB_OK ? in->call->outcome : tb_rpc_outcome_of(status);
    if (!in->route->is_health)
        tb_log_stderr(TB_LOG_DEBUG, "%s: %s, %.1f ms", in->route->stats.method,
                      tb_rpc_outcome_names[outcome], elapsed_us / 1000);
    tb_rpc_stats_add_latency(&in->route->stats, (int64_t)elapsed_us);

    /* First, so that a caller who waits for one call to end finds a slot for its next. */
    count_as_ended(in, outcome);
    start_take(release_slot(in));
    tb_rpc_finish(in->call, status, &err);
    incoming_free(in);
}

static tb_rpc_route *find_route(tb_rpc_server *server, grpc_slice method)
{
    for (size_t i = 0; i < server->route_count; i++)
        if (grpc_slice_str_cmp(method, server->routes[i].method.name) == 0)
            return &server->routes[i];
    return NULL;
}

void tb_rpc_turn_away_take(void *server, int fd, const tb_error *reason)
{
    tb_rpc_server *lobby = ((tb_rpc_server *)server)->lobby;
    struct rlimit limit;
    /* A new descriptor is the lowest that is free, so strangers get a quarter of them at most. */
    if (!lobby || getrlimit(RLIMIT_NOFILE, &limit) != 0 || (rlim_t)fd >= limit.rlim_cur / 4) {
        warn_of_refusals(server, reason->message);
        close(fd);
        return;
    }
    grpc_server_credentials *plaintext = grpc_insecure_server_credentials_create();
    grpc_server_add_channel_from_fd(lobby->server, fd, plaintext);
    grpc_server_credentials_release(plaintext);
}

/* For a call in the lobby, whose peer gRPC names "fd:N". The gate is asked again only for words. */
static void deny_take(incoming *in)
{
    tb_rpc_server *owner = in->server->owner;
    char *peer = grpc_call_get_peer(in->call->call);
    int fd = strncmp(peer, "fd:", 3) == 0 ? (int)strtol(peer + 3, NULL, 10) : -1;
    gpr_free(peer);
    tb_error reason;
    if (tb_users_check(&owner->gate.users, fd, &reason) == TB_OK)
        tb_error_format(&reason, "the service could not tell whose connection this is");
    tb_rpc_route *route = find_route(owner, in->details.method);
    if (route)
        route->stats.outcomes[TB_RPC_DENIED]++;
    warn_of_refusals(owner, reason.message);
    refuse_take(in, GRPC_STATUS_PERMISSION_DENIED, reason.message);
}

static void place_take(incoming *in)
{
    tb_limiter *limiter = &in->server->limiter;
    tb_claim claim = tb_limiter_claim(limiter, &in->waiter);
    if (claim == TB_CLAIM_REFUSED) {
        tb_error err;
        tb_error_format(&err,
                        "the service is at its limit of %zu requests in flight, and %zu queued",
                        limiter->slot_count, limiter->max_waiting);
        refuse_overload_take(in, err.message);
    } else if (claim == TB_CLAIM_GRANTED) {
        start_take(in);
    }
}

static void admit_take(incoming *in)
{
    tb_rpc_server *server = in->server;
    in->route = find_route(server, in->details.method);
    if (server->is_gated && !server->gate.has_checked) {
        refuse_take(in, GRPC_STATUS_PERMISSION_DENIED,
                    "with this gRPC library the service cannot tell who calls, so it needs mutual "
                    "TLS or --" TB_ALLOW_USER_FLAG " " TB_ANY_USER);
    } else if (!in->route && server->owner) {
        deny_take(in);
    } else if (!in->route) {
        refuse_take(in, GRPC_STATUS_UNIMPLEMENTED, "this address does not serve that method");
    } else if (in->route->is_health) {
        if (++in->route->stats.in_flight > MAX_CALLS_OF_A_HEALTH_METHOD)
            refuse_overload_take(in, "the service is at its limit of health checks in flight");
        else
            start_take(in);
    } else {
        /* Counted before the flag is read, so that a drain either sees this call or refuses it. */
        in->route->stats.in_flight++;
        if (server->is_draining) {
            count_as_ended(in, TB_RPC_DRAINING);
            refuse_take(in, GRPC_STATUS_UNAVAILABLE, "the service is stopping");
        } else {
            place_take(in);
        }
    }
}

static bool await_call(incoming *in)
{
    grpc_completion_queue *arrivals = in->server->arrivals;
    return grpc_server_request_call(in->server->server, &in->call->call, &in->details,
                                    &in->call->headers, in->call->queue, arrivals,
                                    in) == GRPC_CALL_OK &&
           grpc_completion_queue_pluck(arrivals, in, tb_rpc_deadline(0), NULL).success;
}

void tb_rpc_accept_calls(void *server)
{
    while (!tb_rpc_server_is_stopping(server)) {
        incoming *in = calloc(1, sizeof *in);
        if (!in || !(in->call = tb_rpc_call_new())) {
            free(in);
            usleep(NO_MEMORY_PAUSE_US);
            continue;
        }
        in->server = server;
        if (await_call(in))
            admit_take(in);
        else
            incoming_free(in);
    }
}
