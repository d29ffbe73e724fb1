/* An executor: the child process in which a worker runs bundles, one at a time. It holds no
 * connection to the runner, so its death costs one bundle, and the worker is left to say why. */
#ifndef TB_WORKER_EXECUTOR_H
#define TB_WORKER_EXECUTOR_H

#include "plugin/registry.h"

/* The flag that carries an executor's sockets, as "BUNDLES,QUERIES,CRASH_REPORT,STASH". */
#define TB_EXECUTOR_FLAG "executor"
/* Repeatable: a plugin that came with the job, and one of this machine's. */
#define TB_EXECUTOR_SHIPPED_FLAG "executor-shipped-plugin"
#define TB_EXECUTOR_LOCAL_FLAG "executor-local-plugin"

typedef struct tb_executor_sockets {
    int bundles;
    int queries;
    int crash_report;
    int stash; /* A file, or -1. */
} tb_executor_sockets;

/* Reads the flag's value. From here on the process reports its own crash, and ends soon after its
 * worker does, so call this before any plugin's code runs. */
TB_MUST_CHECK tb_status tb_executor_attach(const char *sockets, tb_executor_sockets *out,
                                           tb_error *err);

/* Runs bundles until the worker hangs up. With a `setup_failure`, each fails with that message. */
TB_MUST_CHECK tb_status tb_executor_run(const tb_executor_sockets *sockets,
                                        const tb_registry *registry, const char *setup_failure,
                                        tb_error *err);

#endif
