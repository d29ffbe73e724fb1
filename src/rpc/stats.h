/* What a server counts of one method's calls. Safe from any thread. */
#ifndef TB_RPC_STATS_H
#define TB_RPC_STATS_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

typedef enum tb_rpc_outcome {
    TB_RPC_SUCCEEDED,
    TB_RPC_INVALID, /* The caller's mistake. */
    TB_RPC_FAILED,
    TB_RPC_OVERLOADED,
    TB_RPC_DRAINING,
    TB_RPC_DENIED, /* From a user who is not let in. */
    TB_RPC_OUTCOME_COUNT
} tb_rpc_outcome;

enum {
    TB_RPC_LATENCY_BOUND_COUNT = 12
};

extern const int64_t tb_rpc_latency_bounds_us[TB_RPC_LATENCY_BOUND_COUNT];
extern const char *const tb_rpc_outcome_names[TB_RPC_OUTCOME_COUNT];

/* Starts zeroed. */
typedef struct tb_rpc_stats {
    const char *method;      /* Without its service. */
    atomic_size_t in_flight; /* With those that are queued. */
    atomic_size_t outcomes[TB_RPC_OUTCOME_COUNT];
    /* Of the calls that were let in: each is in the first bucket whose bound holds it. */
    atomic_size_t latencies[TB_RPC_LATENCY_BOUND_COUNT + 1];
    _Atomic int64_t total_us;
} tb_rpc_stats;

void tb_rpc_stats_add_latency(tb_rpc_stats *stats, int64_t elapsed_us);

#endif
