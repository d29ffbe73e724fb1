/* A worker's executors: one for each lane of a bundle in flight, kept for reuse. Safe from any
 * thread. */
#ifndef TB_WORKER_EXECUTOR_POOL_H
#define TB_WORKER_EXECUTOR_POOL_H

#include "rpc/tasks.h"
#include "worker/child.h"

typedef struct tb_executor_pool {
    const tb_plugin_set *plugins;
    const tb_stash_file *stash; /* May be NULL. Set it before any executor is lent. */
    pthread_mutex_t lock;
    struct tb_pool_entry *busy;
    struct tb_pool_entry *idle;        /* Most recently used first. */
    struct tb_pool_entry *unfinalized; /* Bundles whose executor holds callbacks for them. */
    atomic_bool is_closed;
    tb_tasks reapers;
} tb_executor_pool;

void tb_executor_pool_init(tb_executor_pool *pool, const tb_plugin_set *plugins);
/* Hangs up on every executor, which fails the bundles in flight and all later ones. */
void tb_executor_pool_close(tb_executor_pool *pool);
/* After close, when no bundle is left. Waits for the processes. */
void tb_executor_pool_deinit(tb_executor_pool *pool);

/* Gives an executor to a bundle, preferring one that last ran the same descriptor. */
TB_MUST_CHECK tb_status tb_executor_pool_acquire(tb_executor_pool *pool, const char *instruction_id,
                                                 const char *descriptor_id, tb_child **out,
                                                 tb_error *err);
/* An executor that was hung up on is not used again. */
void tb_executor_pool_release(tb_executor_pool *pool, tb_child *child, bool awaits_finalization);

/* A new reference to the executor that is running this bundle, or NULL. */
tb_child *tb_executor_pool_find(tb_executor_pool *pool, const char *instruction_id);
/* A new reference to the executor that can finalize this bundle, given out once; or NULL. */
tb_child *tb_executor_pool_claim_unfinalized(tb_executor_pool *pool, const char *instruction_id);
bool tb_executor_pool_awaits_finalization(tb_executor_pool *pool);

typedef struct tb_executor_view {
    pid_t pid;
    const char *instruction_id; /* NULL while it is idle, and empty for an added lane. */
    const char *descriptor_id;
    int64_t busy_ms;
} tb_executor_view;

/* Shows each executor, the busy ones first. `visit` must not call the pool. */
void tb_executor_pool_visit(tb_executor_pool *pool,
                            void (*visit)(void *self, const tb_executor_view *executor),
                            void *self);

#endif
