/* Beam's external worker pool: a listener on which runners ask for workers. */
#ifndef TB_WORKER_POOL_H
#define TB_WORKER_POOL_H

#include "plugin/registry.h"
#include "rpc/server.h"

typedef struct tb_pool tb_pool;

typedef struct tb_pool_config {
    const char *address;
    const char *token; /* A runner must send it, unless it is NULL. */
    size_t max_workers;
    const tb_registry *registry;
    tb_users users;
} tb_pool_config;

/* Borrows what `config` points to. */
TB_MUST_CHECK tb_status tb_pool_open(const tb_pool_config *config, tb_pool **out, tb_error *err);

const tb_rpc_server *tb_pool_server(const tb_pool *pool);
size_t tb_pool_worker_count(const tb_pool *pool);

/* From now on it refuses new workers and new bundles. */
void tb_pool_drain(tb_pool *pool);
bool tb_pool_is_busy(tb_pool *pool);

/* Stops every worker, and waits for their processes. Returns false if one is still trying to reach
 * its runner. Accepts NULL. */
bool tb_pool_stop(tb_pool *pool);

/* Stops it, and waits for all of its threads. */
void tb_pool_close(tb_pool *pool);

#endif
