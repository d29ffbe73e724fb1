#include "rpc/stats.h"

const int64_t tb_rpc_latency_bounds_us[] = {250,    1000,   2500,    5000,    10000,    25000,
                                            100000, 250000, 1000000, 2500000, 10000000, 60000000};

const char *const tb_rpc_outcome_names[] = {
    [TB_RPC_SUCCEEDED] = "succeeded",   [TB_RPC_INVALID] = "invalid",   [TB_RPC_FAILED] = "failed",
    [TB_RPC_OVERLOADED] = "overloaded", [TB_RPC_DRAINING] = "draining", [TB_RPC_DENIED] = "denied",
};

void tb_rpc_stats_add_latency(tb_rpc_stats *stats, int64_t elapsed_us)
{
    size_t bucket = 0;
    while (bucket < TB_RPC_LATENCY_BOUND_COUNT && elapsed_us > tb_rpc_latency_bounds_us[bucket])
        bucket++;
    stats->latencies[bucket]++;
    stats->total_us += elapsed_us;
}
