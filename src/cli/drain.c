#include "drain.h"

#include <inttypes.h>

#include "base/log.h"
#include "shutdown.h"
#include "util/clock.h"

enum {
    CHECK_INTERVAL_MS = 50
};

static bool is_busy(const tb_rpc_server *server, tb_pool *pool)
{
    return tb_rpc_server_is_busy(server) || (pool && tb_pool_is_busy(pool));
}

void tb_drain(tb_rpc_server *server, tb_pool *pool, const tb_drain_limits *limits)
{
    if (pool)
        tb_pool_drain(pool);
    tb_rpc_server_drain(server);
    if (!is_busy(server, pool))
        return;

    tb_log_stderr(TB_LOG_INFO,
                  "draining: calls and bundles in flight have %" PRId64
                  " s to finish; another signal stops them now",
                  limits->seconds);
    int64_t deadline_ms = tb_clock_steady_ms() + limits->seconds * 1000;
    while (is_busy(server, pool)) {
        if (tb_clock_steady_ms() >= deadline_ms ||
            tb_shutdown_poll(limits->signal_fd, limits->watch_stdin, CHECK_INTERVAL_MS) !=
                TB_STOP_NONE) {
            tb_log_stderr(TB_LOG_WARNING, "stopping with work in flight");
            return;
        }
    }
    tb_log_stderr(TB_LOG_INFO, "drained");
}
