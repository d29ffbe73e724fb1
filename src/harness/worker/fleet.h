/* A worker's executors: one for each lane of a bundle in flight, kept for reuse. Safe from any
 * thread. */
#ifndef TB_WORKER_FLEET_H
#define TB_WORKER_FLEET_H

#include "rpc/tasks.h"
#include "worker/child.h"

typedef struct tb_fleet {
    const tb_plugin_set *plugins;
    pthread_mutex_t lock;
    struct tb_posting *busy;
    struct tb_posting *idle;        /* Most recently used first. */
    struct tb_posting *unfinalized; /* Bundles whose executor holds callbacks for them. */
    atomic_bool is_closed;
    tb_tasks departures;
} tb_fleet;

void tb_fleet_init(tb_fleet *fleet, const tb_plugin_set *plugins);
/* Hangs up on every executor, which fails the bundles in flight and all later ones. */
void tb_fleet_close(tb_fleet *fleet);
/* After close, when no bundle is left. Waits for the processes. */
void tb_fleet_deinit(tb_fleet *fleet);

/* Lends an executor to a bundle, preferring one that last ran the same descriptor. */
TB_MUST_CHECK tb_status tb_fleet_lend(tb_fleet *fleet, const char *instruction_id,
                                      const char *descriptor_id, tb_child **out, tb_error *err);
/* An executor that was hung up on is not lent again. */
void tb_fleet_take_back(tb_fleet *fleet, tb_child *child, bool awaits_finalization);

/* A new reference to the executor that is running this bundle, or NULL. */
tb_child *tb_fleet_find(tb_fleet *fleet, const char *instruction_id);
/* A new reference to the executor that can finalize this bundle, given out once; or NULL. */
tb_child *tb_fleet_claim_unfinalized(tb_fleet *fleet, const char *instruction_id);
bool tb_fleet_awaits_finalization(tb_fleet *fleet);

typedef struct tb_executor_view {
    pid_t pid;
    const char *instruction_id; /* NULL while it is idle, and empty for an added lane. */
    const char *descriptor_id;
    int64_t busy_ms;
} tb_executor_view;

/* Shows each executor, the busy ones first. `visit` must not call the fleet. */
void tb_fleet_visit(tb_fleet *fleet, void (*visit)(void *self, const tb_executor_view *executor),
                    void *self);

#endif
